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
export function exchangesOf({ messages, runs, inputs }) {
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
  for (const input of inputs) exchanges.get(input.runId)?.inputs.push(input);
  // An answer whose question is older than the messages shown comes first.
  const isOlder = ({ run, question }) => Boolean(run && !question);
  return [...exchanges.values()].sort((one, other) => isOlder(other) - isOlder(one));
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
      view.show(item, exchange);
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
