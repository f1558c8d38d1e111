// An answer under way, as the chunks of the AI SDK's UI message stream.
import { isFinished, replyId } from "./state.js";
import { metadataOf, noticeParts, REWRITTEN, shownText, sourceParts } from "./ui-messages.js";
import { isDecided, toolNameOf, toolPart } from "./ui-tools.js";

/** @import { Answer, Run } from "./state.js" */
/** @import { Drafts, PageMessage } from "./ui-messages.js" */
/** @import { ShownInput } from "./ui-tools.js" */
/** @typedef {Record<string, unknown>} Chunk */

/** Turns one run's successive answers into the chunks that take a client from each to the next. */
export class ChunkWriter {
  /** The response has ended with `REWRITTEN`, and nothing may follow. */
  gaveUp = false;
  #drafts;
  /** @type {Run["status"] | undefined} */
  #status;
  #shown = "";
  /** @type {string[]} The ids of the progress notices and cards. */
  #noticesShown;
  /** @type {Map<string, string>} The state of each tool part. */
  #toolsShown;

  /** @param {Drafts} drafts @param {PageMessage["parts"]} [parts] What the client has, if it continues a message. */
  constructor(drafts, parts = []) {
    this.#drafts = drafts;
    this.#noticesShown = parts
      .filter((part) => ["data-progress", "data-card"].includes(part?.type))
      .map(({ id }) => id);
    this.#toolsShown = new Map(
      parts
        .filter((part) => part?.toolCallId)
        .map((part) => [part.toolCallId, isDecided(part) ? "decided" : part.state]),
    );
  }

  /** @param {Answer} answer @returns {Generator<Chunk>} */
  *write(answer) {
    const { run, inputs } = answer;
    if (this.#status && isFinished({ ...run, status: this.#status })) return;
    const text = shownText(answer, this.#drafts);
    const notices = noticeParts(answer);
    if (!this.#status) yield { type: "start", messageId: replyId(run), messageMetadata: metadataOf(answer) };
    if (!text.startsWith(this.#shown) || this.#wouldMisplace(notices, inputs)) {
      if (this.#drafts === "resume") {
        this.gaveUp = true;
        return yield { type: "error", errorText: REWRITTEN };
      }
      yield { type: "reset-step" };
      this.#shown = "";
      this.#noticesShown = [];
      this.#toolsShown.clear();
    }
    yield* notices.filter(({ id }) => !this.#noticesShown.includes(id));
    this.#noticesShown = notices.map(({ id }) => id);
    for (const input of inputs) yield* this.#tool(input);
    if (text !== this.#shown) {
      if (!this.#shown) yield { type: "text-start", id: "text" };
      yield { type: "text-delta", id: "text", delta: text.slice(this.#shown.length) };
      this.#shown = text;
    }
    if (isFinished(run) && this.#shown) yield { type: "text-end", id: "text" };
    if (isFinished(run)) yield* sourceParts(answer);
    if (this.#status && this.#status !== run.status)
      yield { type: "message-metadata", messageMetadata: metadataOf(answer) };
    this.#status = run.status;
  }

  /**
   * Chunks only append, and history has notices first, then inputs, then text.
   * @param {{ id: string }[]} notices @param {ShownInput[]} inputs
   */
  #wouldMisplace(notices, inputs) {
    if (this.#drafts === "hold") return false;
    const moved = this.#noticesShown.some((id, index) => id !== notices[index]?.id);
    const late = notices.length > this.#noticesShown.length && this.#toolsShown.size > 0;
    return moved || late || (inputs.length > this.#toolsShown.size && this.#shown !== "");
  }

  /** @param {ShownInput} input @returns {Generator<Chunk>} */
  *#tool(input) {
    /** @type {Record<string, any>} */
    const part = toolPart(input);
    const { toolCallId, title, state, approval, providerExecuted } = part;
    const shown = this.#toolsShown.get(toolCallId);
    if (state === shown) return;
    this.#toolsShown.set(toolCallId, state);
    const call = { toolCallId, providerExecuted, dynamic: part.type === "dynamic-tool" || undefined };
    // A sign-in opens again after a wrong code, and must lose that complaint when it ends.
    if (!shown || input.kind === "sign_in")
      yield { type: "tool-input-available", ...call, toolName: toolNameOf(part), title, input: part.input };
    if (!shown && approval) yield { type: "tool-approval-request", approvalId: approval.id, toolCallId };
    if (input.status === "pending") return;
    // Version 6 does not know this chunk.
    if (approval && this.#drafts === "replace")
      yield { type: "tool-approval-response", approvalId: approval.id, approved: approval.approved };
    if (state === "output-denied") yield { type: "tool-output-denied", toolCallId };
    else if (state === "output-error")
      yield { type: "tool-output-error", ...call, errorText: part.errorText };
    else yield { type: "tool-output-available", ...call, output: part.output };
  }
}

/** A response's last chunk. If its run has not finished, it waits for the page. @param {Run} run @returns {Chunk} */
export function lastChunk({ status, error }) {
  if (status === "cancelled") return { type: "abort", reason: "The run was stopped." };
  if (status === "failed") return { type: "error", errorText: `The run failed: ${error?.code}.` };
  return { type: "finish", finishReason: status === "completed" ? "stop" : "tool-calls" };
}
