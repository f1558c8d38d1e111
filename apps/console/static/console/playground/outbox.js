// Messages that the server has not acknowledged. Each keeps its id, so that sending it again starts no second run.
import { randomId } from "../../formation-client/lifecycle.js";
import { button, byId, element } from "../chat/dom.js";
import { clearProblems } from "../chat/notices.js";
import { scrollToEnd } from "../chat/scroll.js";
import { chat, page, remembered } from "./client.js";
import { readContext } from "./context.js";
import { clearRefusals, explain } from "./refusals.js";

const SLOW_MS = 1000;
const kept = remembered(`unsent:${page.chat}`, []);
/** Each is `{ id, draft, options, state }`. The state is "sending", "slow", "failed", or "restored" to the box. */
const unsent = new Set(kept.read());
const inFlight = new Map();
let queue = Promise.resolve();
let box;

/** `composer.restore(draft)` says whether the box could take it, and `composer.withdraw(draft)` takes it out again. */
export function openOutbox(composer) {
  box = composer;
  for (const message of unsent) if (["sending", "slow"].includes(message.state)) transmit(message);
  draw();
}

const idsOf = (draft) => draft.files.map((file) => file.attachmentId);
const contentOf = (draft) => JSON.stringify([draft.text.trim(), idsOf(draft), draft.replaces]);
export const isSameDraft = (one, other) => contentOf(one) === contentOf(other);

/** A draft is `{ text, files, replaces }`. Returns false if it could not be taken. */
export function send(draft, { ifBusy, messageId } = {}) {
  const context = readContext();
  if (!context) return false;
  const isRetry = (message) => !inFlight.has(message) && (messageId ? message.id === messageId : isSameDraft(message.draft, draft));
  const message = [...unsent].find(isRetry) ?? { id: randomId(), draft };
  message.options = { ...context, ifBusy };
  unsent.add(message);
  clearRefusals();
  scrollToEnd();
  transmit(message);
  return true;
}

/** One at a time, so that they arrive in order. */
function transmit(message) {
  const { id, draft, options } = message;
  const request = new AbortController();
  inFlight.set(message, request);
  setState(message, "sending");
  const timer = setTimeout(() => setState(message, "slow"), SLOW_MS);
  queue = queue.then(async () => {
    try {
      const content = { replaces: draft.replaces, attachments: idsOf(draft) };
      await chat.send(draft.text.trim(), { ...options, ...content, messageId: id, signal: request.signal });
      unsent.delete(message);
    } catch (error) {
      if (unsent.has(message)) fail(message, error);
    }
    clearTimeout(timer);
    inFlight.delete(message);
    draw();
  });
}

function fail(message, error) {
  // What it was to replace has gone, or its id has been used up. The text can still be sent as a new message.
  if (error.code === "not_found") message.draft = { ...message.draft, replaces: undefined };
  if (error.code === "message_conflict") message.id = randomId();
  message.state = box.restore(message.draft) ? "restored" : "failed";
  explain(error, error.transient ? "link" : "send", "Your message is kept below.");
}

/** A message that is in the feed did arrive, whatever became of the response. */
export function settle({ messages }) {
  for (const message of unsent) {
    if (!messages.some(({ id }) => id === `message:${message.id}`)) continue;
    unsent.delete(message);
    inFlight.get(message)?.abort();
    if (message.state === "restored") box.withdraw(message.draft);
    if (!unsent.size) clearProblems("link", "send");
    draw();
  }
}

function setState(message, state) {
  message.state = state;
  draw();
}

function draw() {
  if (unsent.size) kept.write([...unsent]);
  else kept.forget();
  byId("unsent").replaceChildren(...[...unsent].filter(({ state }) => state === "slow" || state === "failed").map(rowOf));
}

function rowOf(message) {
  const isFailed = message.state === "failed";
  const summary = [message.draft.text, ...message.draft.files.map((file) => file.name)].filter(Boolean).join(" · ");
  const row = element("li", "", element("small", "", isFailed ? "Not sent" : "Sending…"), element("span", "", summary));
  const choices = {
    "Send again": () => send(message.draft, { ifBusy: message.options.ifBusy, messageId: message.id }),
    Discard: () => (unsent.delete(message), clearRefusals(), draw()),
  };
  for (const [label, choose] of isFailed ? Object.entries(choices) : [])
    row.appendChild(button(label, {})).addEventListener("click", () => (choose(), byId("text").focus()));
  return row;
}
