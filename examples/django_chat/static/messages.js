// The list of exchanges, and what its buttons do.
import { ask, onAction } from "./dom.js";
import { renderExchange } from "./exchange.js";
import { exchangesOf, filesOf, sentId, textOf } from "./formation/browser.js";
import morphdom from "./morphdom/morphdom-esm.js";

/** Returns the function that shows a state. */
export function mountMessages(list, { chat, attempt, onEdit }) {
  let shown = [];
  let frame;
  const exchangeAt = (button) => shown.find(({ id }) => id === button.closest("article").id);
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
    const exchanges = rowsOf(state);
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

/** Only the latest question is offered another answer, and nothing is rewritten while a person has taken over. */
function rowsOf(state) {
  const exchanges = exchangesOf(state);
  const latest = exchanges.findLast(({ message }) => message?.actor.kind === "user");
  return exchanges.map((exchange) => ({
    id: exchange.message?.id ?? exchange.answer.run.messageId,
    question: exchange.message,
    ...exchange.answer,
    mayEdit: !state.paused,
    mayRegenerate: !state.paused && exchange === latest,
  }));
}

/** What an event did not change keeps its identity. */
function isSame(one, other) {
  const [these, those] = [one, other].map((exchange) => Object.values(exchange).flat());
  return these.length === those.length && these.every((value, index) => value === those[index]);
}
