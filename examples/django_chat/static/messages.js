// The list of exchanges, and what its buttons do.
import { ask, onAction } from "./dom.js";
import { renderExchange } from "./exchange.js";
import { answerOf, filesOf, sentId, textOf } from "./formation/browser.js";
import morphdom from "./morphdom/morphdom-esm.js";

/** Returns the function that shows a state. */
export function mountMessages(list, { chat, attempt, onEdit }) {
  let shown = [];
  let frame;
  const exchangeAt = (button) => shown.find(({ question }) => question.id === button.closest("article").id);
  const respond = (approved) => (button) =>
    attempt(() => chat.respond(button.closest("fieldset").id, { approved }));

  onAction(list, {
    edit: (button) => onEdit(exchangeAt(button).question),
    confirm: respond(true),
    decline: respond(false),
    regenerate(button) {
      const { question, run } = exchangeAt(button);
      const attachments = filesOf(question).map((file) => file.attachmentId);
      // The id follows from the run, so a double click or a second tab starts no second answer.
      attempt(() =>
        chat.send(textOf(question), {
          messageId: `after-${run.id}`,
          replaces: sentId(question.id),
          attachments,
        }),
      );
    },
    rate(button) {
      const { message } = exchangeAt(button);
      const rating = message.rating === button.value ? null : button.value;
      attempt(async () => {
        await chat.rate(message.id, rating);
        if (rating !== "down" || document.querySelector("dialog")) return;
        const comment = await ask("What was wrong?", {
          yes: "Send",
          no: "Skip",
          field: { maxlength: 10_000 },
        });
        if (comment) await chat.rate(message.id, rating, { comment });
      });
    },
  });

  function draw(state) {
    const exchanges = exchangesOf(state);
    exchanges.forEach((exchange, index) => {
      if (!shown[index]) list.append(renderExchange(exchange, chat));
      // Patched in place, so that focus, a selection and a code block's scrolling survive each new word.
      else if (!isSame(exchange, shown[index]))
        morphdom(list.children[index], renderExchange(exchange, chat));
    });
    while (list.children.length > exchanges.length) list.lastChild.remove();
    list.classList.add("loaded");
    shown = exchanges;
  }

  return (state) => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => draw(state));
  };
}

/** The feed is in order of arrival, where a queued question comes before the answer to the one above it. */
function exchangesOf(state) {
  const runs = new Map(state.runs.map((run) => [run.messageId, run]));
  const questions = state.messages.filter(({ id }) => runs.has(id));
  const messages = Map.groupBy(state.messages, ({ runId }) => runId);
  return questions.map((question) => {
    const run = runs.get(question.id);
    const answer = answerOf({ messages: messages.get(run.id) ?? [], inputs: state.inputs }, run);
    return { question, ...answer, isLast: question === questions.at(-1) };
  });
}

/** What an event did not change keeps its identity. */
function isSame(one, other) {
  const [these, those] = [one, other].map((exchange) => Object.values(exchange).flat());
  return these.length === those.length && these.every((value, index) => value === those[index]);
}
