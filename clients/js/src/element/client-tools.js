// Runs the page's handlers. Each call runs once in this browser, however many tabs show it and however often they reload.
import { pause } from "../lifecycle.js";
import { marks } from "./storage.js";

/** @import { Chat } from "./chat.js" */
/** @import { InputAnswer } from "../conversation.js" */
/** @import { ClientToolInput, Input } from "../state.js" */

// The tab that asked has the selection and the form that the user means, so it goes first.
const HEAD_START_MS = 2000;
// A mark takes a moment to reach other tabs, so the lock is kept for longer.
const LINGER_MS = 5000;
const RETRY_MS = 3000;
const CUT_OFF = "The page was closed or reloaded while the tool ran. It may or may not have finished.";

/** @type {WeakMap<Chat, Set<string>>} */
const takenUp = new WeakMap();

/** @param {Input} input @returns {input is ClientToolInput} */
export const isQuestion = (input) => input.kind === "client_tool" && input.tool === "ask_user";

/** @param {Chat} chat */
export function runCalls(chat) {
  const taken = takenUp.get(chat) ?? new Set();
  takenUp.set(chat, taken);
  for (const input of chat.pending) {
    if (
      input.kind !== "client_tool" ||
      taken.has(input.id) ||
      !Object.hasOwn(chat.app.element.tools ?? {}, input.tool)
    )
      continue;
    taken.add(input.id);
    takeUp(chat, input).finally(() => taken.delete(input.id));
  }
}

/** @param {Chat} chat @param {ClientToolInput} input */
async function takeUp(chat, input) {
  const isPending = () => !chat.signal.aborted && chat.pending.some(({ id }) => id === input.id);
  const run = chat.state?.runs.find(({ id }) => id === input.runId);
  if (run?.messageId !== `message:${chat.recall("asked")}`) {
    do await pause(HEAD_START_MS);
    while (document.hidden && isPending());
  }
  const work = async () => {
    if (!isPending()) return;
    const name = `call:${input.id}`;
    /** @type {InputAnswer | undefined} */
    let answer = chat.recall(name);
    // With no lock, which plain HTTP lacks, the tab that began it may still be at work.
    if (!answer && marks.read(input.id) && !navigator.locks) return;
    if (!answer && !marks.read(input.id)) {
      marks.write(input.id, "begun");
      chat.keep(name, { error: CUT_OFF });
      chat.keep(name, (answer = await call(chat, input)));
    }
    await deliver(chat, input, answer ?? { error: CUT_OFF });
    chat.keep(name);
    await pause(LINGER_MS);
  };
  await (navigator.locks ? navigator.locks.request(`formation:${input.id}`, work) : work());
}

/** @param {Chat} chat @param {ClientToolInput} input @returns {Promise<InputAnswer>} */
async function call(chat, input) {
  try {
    const value = await chat.app.element.tools?.[input.tool](input.arguments, input);
    return { value: JSON.parse(JSON.stringify(value) ?? "null") };
  } catch (/** @type {any} */ error) {
    return { error: String(error?.message || error).slice(0, 1000) || "The tool failed." };
  }
}

/** @param {Chat} chat @param {ClientToolInput} input @param {InputAnswer} answer @returns {Promise<unknown>} */
async function deliver(chat, input, answer) {
  try {
    await chat.conversation.respond(input.id, { ...answer, signal: chat.signal });
  } catch (/** @type {any} */ error) {
    if (chat.signal.aborted || error.code === "already_decided") return;
    if (error.transient) return pause(RETRY_MS).then(() => deliver(chat, input, answer));
    // The model is told of a value that is too large, or it would wait for a day.
    if ("value" in answer && [400, 413].includes(error.status))
      return deliver(chat, input, { error: error.message });
    chat.app.change({ problem: chat.app.explain(error) });
  }
}
