// Draws a feed's state and nothing else, so that a reload shows the same.
import { place } from "../page.js";
import { ConfirmationView } from "./confirmation.js";
import { byId, scroller } from "./dom.js";
import { MessageView } from "./message.js";
import { RunView } from "./run.js";
import { staysAtEnd } from "./scroll.js";

export const FIRST_WINDOW = 100;
export const NOTHING = { messages: [], runs: [], inputs: [] };
export const earlier = byId("earlier");

let views = new Map();
let latest;

/** Draws at the next frame, however many states arrive before it. */
export function show(state) {
  if (!latest) requestAnimationFrame(() => staysAtEnd(draw));
  latest = state;
}

/** Each question with all that answers it. The feed itself has a queued question before the answer that it waits for. */
export function exchangesOf({ messages, runs, inputs, hidden = [], hasMore }) {
  const runByQuestion = new Map(runs.map((run) => [run.messageId, run]));
  const runById = new Map(runs.map((run) => [run.id, run]));
  const exchanges = new Map();
  for (const message of messages) {
    const run = runById.get(message.runId) ?? runByQuestion.get(message.id);
    const key = run?.id ?? message.id;
    if (!exchanges.has(key)) exchanges.set(key, { run, progress: [], inputs: [] });
    const exchange = exchanges.get(key);
    if (message.id.startsWith("progress:")) exchange.progress.push(message);
    else exchange[message.actor.kind === "user" ? "question" : "reply"] = message;
  }
  // A run that the app started may ask for a confirmation before it has any message.
  for (const { runId } of inputs)
    if (!exchanges.has(runId) && runById.has(runId)) exchanges.set(runId, { run: runById.get(runId), progress: [], inputs: [] });
  for (const input of inputs) exchanges.get(input.runId)?.inputs.push(input);
  const ordered = [];
  for (const exchange of exchanges.values()) {
    // An answer whose question is hidden, or older than the messages shown, goes before the runs that came after it.
    const laterRuns = exchange.run && !exchange.question && runs.slice(runs.indexOf(exchange.run) + 1);
    const index = laterRuns ? ordered.findIndex(({ run }) => laterRuns.includes(run)) : -1;
    ordered.splice(index < 0 ? ordered.length : index, 0, exchange);
  }
  for (const question of hidden) {
    const run = runByQuestion.get(question.id);
    const index = ordered.findLastIndex((each) => [each.run?.messageId, each.question?.id, each.reply?.id].includes(question.after));
    if (exchanges.has(run?.id)) exchanges.get(run.id).question = question;
    else if (index >= 0 || !(question.after || hasMore)) ordered.splice(index + 1, 0, { run, question, progress: [], inputs: [] });
  }
  return ordered;
}

function draw() {
  const state = latest;
  latest = undefined;
  const previous = views;
  views = new Map();
  const drawn = (View, items, exchange) =>
    items.filter(Boolean).map((item) => {
      const view = previous.get(item.id) ?? new View();
      views.set(item.id, view);
      view.show(item, exchange ?? state);
      return view.root;
    });
  const parts = exchangesOf(state).flatMap((exchange) => [
    ...drawn(MessageView, [exchange.question, ...exchange.progress]),
    ...drawn(ConfirmationView, exchange.inputs),
    ...drawn(MessageView, [exchange.reply]),
    ...drawn(RunView, [exchange.run], exchange),
  ]);
  place(byId("messages"), parts);
  earlier.hidden = !state.hasMore;
  scroller.toggleAttribute("data-empty", !state.messages.length);
}
