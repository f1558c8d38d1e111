// An answer under way, as the chunks of the AI SDK's UI message stream.
import { isFinished, replyId } from "./state.js";
import { metadataOf, progressPart, REWRITTEN, shownText, toolPart } from "./ui-messages.js";

/** @import { Answer, Input, Run } from "./state.js" */
/** @import { Drafts, PageMessage } from "./ui-messages.js" */
/** @typedef {Record<string, unknown>} Chunk */

/** Turns one run's successive answers into the chunks that take a client from each to the next. */
export class ChunkWriter {
  /** The response has ended with `REWRITTEN`, and nothing may follow. */
  gaveUp = false;
  #drafts;
  /** @type {Run["status"] | undefined} */
  #status;
  #shown = "";
  #progressShown;
  /** @type {Map<string, string>} The state of each tool part. */
  #toolsShown;

  /** @param {Drafts} drafts @param {PageMessage["parts"]} [parts] What the client has, if it continues a message. */
  constructor(drafts, parts = []) {
    this.#drafts = drafts;
    this.#progressShown = parts.filter((part) => part?.type === "data-progress").length;
    this.#toolsShown = new Map(
      parts.filter((part) => part?.approval).map((part) => [part.toolCallId, part.state]),
    );
  }

  /** @param {Answer} answer @returns {Generator<Chunk>} */
  *write(answer) {
    const { run, progress, inputs } = answer;
    if (this.#status && isFinished({ ...run, status: this.#status })) return;
    const text = shownText(answer, this.#drafts);
    if (!this.#status) yield { type: "start", messageId: replyId(run), messageMetadata: metadataOf(answer) };
    if (!text.startsWith(this.#shown) || this.#wouldMisplace(answer)) {
      if (this.#drafts === "resume") {
        this.gaveUp = true;
        return yield { type: "error", errorText: REWRITTEN };
      }
      yield { type: "reset-step" };
      this.#shown = "";
      this.#progressShown = 0;
      this.#toolsShown.clear();
    }
    yield* progress.slice(this.#progressShown).map(progressPart);
    this.#progressShown = progress.length;
    for (const input of inputs) yield* this.#tool(input);
    if (text !== this.#shown) {
      if (!this.#shown) yield { type: "text-start", id: "text" };
      yield { type: "text-delta", id: "text", delta: text.slice(this.#shown.length) };
      this.#shown = text;
    }
    if (isFinished(run) && this.#shown) yield { type: "text-end", id: "text" };
    if (this.#status && this.#status !== run.status)
      yield { type: "message-metadata", messageMetadata: metadataOf(answer) };
    this.#status = run.status;
  }

  /** Chunks only append, and history has progress first, then confirmations, then text. @param {Answer} answer */
  #wouldMisplace({ progress, inputs }) {
    if (this.#drafts === "hold") return false;
    const lateProgress = progress.length > this.#progressShown && this.#toolsShown.size > 0;
    return lateProgress || (inputs.length > this.#toolsShown.size && this.#shown !== "");
  }

  /** @param {Input} input @returns {Generator<Chunk>} */
  *#tool(input) {
    const part = toolPart(input);
    const { toolCallId, toolName, title, state, approval } = part;
    const shown = this.#toolsShown.get(toolCallId);
    this.#toolsShown.set(toolCallId, state);
    if (!shown) {
      const call = { toolCallId, toolName, title, input: part.input };
      yield { type: "tool-input-available", ...call, dynamic: true, providerExecuted: true };
      yield { type: "tool-approval-request", approvalId: approval.id, toolCallId };
    }
    if (state === shown || part.state === "approval-requested") return;
    // Version 6 does not know this chunk.
    if (this.#drafts === "replace")
      yield { type: "tool-approval-response", approvalId: approval.id, approved: part.approval.approved };
    if (part.state === "output-denied") yield { type: "tool-output-denied", toolCallId };
    else yield { type: "tool-output-available", toolCallId, output: part.output, dynamic: true };
  }
}

/** A response's last chunk. If its run has not finished, a confirmation is awaited. @param {Run} run @returns {Chunk} */
export function lastChunk({ status, error }) {
  if (status === "cancelled") return { type: "abort", reason: "The run was stopped." };
  if (status === "failed") return { type: "error", errorText: `The run failed: ${error?.code}.` };
  return { type: "finish", finishReason: status === "completed" ? "stop" : "tool-calls" };
}
