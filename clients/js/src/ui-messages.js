// A conversation in the AI SDK's shapes: whole messages for history, and chunks for the answer under way.
import { answerOf, isFinished, replyId, sentId, textOf } from "./state.js";

/** @import { Answer, Message, Run, State } from "./state.js" */
/**
 * What to do about text that may yet be replaced. `replace` needs AI SDK 7. `resume` ends the response with the
 * error `REWRITTEN`, and the page resumes. `hold` sends no text until the run has finished.
 * @typedef {"replace" | "resume" | "hold"} Drafts
 */
/** @typedef {{ runId: string, status: Run["status"], error?: string }} Metadata */
/**
 * @typedef {{ type: "text", text: string, state?: "streaming" | "done" }
 *   | { type: "data-progress", id: string, data: { text: string } }} UIPart
 */
/** @typedef {{ id: string, role: "user" | "assistant", parts: UIPart[], metadata?: Metadata }} UIMessage */

export const REWRITTEN = "The answer is being rewritten.";

/** @param {Run} run @returns {Metadata} */
const metadataOf = (run) => ({ runId: run.id, status: run.status, error: run.error?.code });
/** @param {Message} message @returns {UIPart} */
const progressPart = (message) => ({
  type: "data-progress",
  id: message.id,
  data: { text: textOf(message) },
});

/**
 * Each question, followed by one assistant message with its run's progress and reply.
 * @param {State} state @param {{ drafts?: Drafts }} [options] @returns {UIMessage[]}
 */
export function uiMessages({ messages, runs }, { drafts } = {}) {
  const questions = new Map(messages.map((message) => [message.id, message]));
  /** @type {Map<string | undefined, Message[]>} */
  const said = new Map(runs.map(({ id }) => [id, []]));
  for (const message of messages) said.get(message.runId)?.push(message);
  return runs.flatMap((run) => {
    /** @type {UIMessage[]} */
    const exchange = [];
    const question = questions.get(run.messageId);
    if (question) {
      exchange.push({
        id: sentId(question.id),
        role: "user",
        parts: [{ type: "text", text: textOf(question) }],
      });
    }
    const { progress, text } = answerOf({ messages: said.get(run.id) ?? [] }, run);
    const parts = progress.map(progressPart);
    if (text && (isFinished(run) || drafts !== "hold")) {
      parts.push({ type: "text", text, state: isFinished(run) ? "done" : "streaming" });
    }
    return [...exchange, { id: replyId(run), role: "assistant", parts, metadata: metadataOf(run) }];
  });
}

/** Turns one run's successive answers into the chunks that take a client from each to the next. */
export class ChunkWriter {
  /** Nothing may follow what was last written. */
  done = false;
  #drafts;
  /** @type {Run["status"] | undefined} */
  #status;
  #shown = "";
  #progressShown = 0;

  /** @param {Drafts} drafts */
  constructor(drafts) {
    this.#drafts = drafts;
  }

  /** @param {Answer} answer @returns {Generator<Record<string, unknown>>} */
  *write({ run, text, progress }) {
    if (!this.#status) yield { type: "start", messageId: replyId(run), messageMetadata: metadataOf(run) };
    if (!text.startsWith(this.#shown)) {
      if (this.#drafts === "resume") {
        this.done = true;
        return yield { type: "error", errorText: REWRITTEN };
      }
      yield { type: "reset-step" };
      this.#shown = "";
      this.#progressShown = 0;
    }
    yield* progress.slice(this.#progressShown).map(progressPart);
    this.#progressShown = progress.length;
    this.done = isFinished(run);
    if (text !== this.#shown && (this.done || this.#drafts !== "hold")) {
      if (!this.#shown) yield { type: "text-start", id: "text" };
      yield { type: "text-delta", id: "text", delta: text.slice(this.#shown.length) };
      this.#shown = text;
    }
    if (this.done && this.#shown) yield { type: "text-end", id: "text" };
    if (this.#status && this.#status !== run.status)
      yield { type: "message-metadata", messageMetadata: metadataOf(run) };
    this.#status = run.status;
    if (run.status === "completed") yield { type: "finish", finishReason: "stop" };
    if (run.status === "cancelled") yield { type: "abort", reason: "The run was stopped." };
    if (run.status === "failed") yield { type: "error", errorText: `The run failed: ${run.error?.code}.` };
  }
}
