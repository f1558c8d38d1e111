// Inputs as the AI SDK's tool parts, and the answers that a page gives in them.

/** @import { InputAnswer } from "./conversation.js" */
/** @import { Input } from "./state.js" */
/** @import { PageMessage } from "./ui-messages.js" */
/**
 * @typedef {{ type: "dynamic-tool", toolCallId: string, toolName: string, title: string, input: unknown, providerExecuted: true }
 *   & ({ state: "approval-requested", approval: { id: string } }
 *     | { state: "output-available", approval: { id: string, approved: true }, output: unknown }
 *     | { state: "output-denied", approval: { id: string, approved: false } })} ApprovalPart
 */
/**
 * A call that the page answers. `providerExecuted` says that Formation has the outcome, so `useChat` neither runs the
 * call again nor sends its output again.
 * @typedef {({ type: `tool-${string}` } | { type: "dynamic-tool", toolName: string }) & { toolCallId: string, input: unknown }
 *   & ({ state: "input-available" }
 *     | { state: "output-available", output: unknown, providerExecuted: true }
 *     | { state: "output-error", errorText: string, providerExecuted: true })} CallPart
 */
/** @typedef {ApprovalPart | CallPart} ToolPart */
/** @typedef {Input & { refusal?: string }} ShownInput `refusal` says why a sign-in's code was not taken. */

/** The `toolName` of a sign-in. No client tool can have it. */
export const SIGN_IN = "formation.sign_in";
const UNANSWERED = "The call was not answered.";

/** @param {ShownInput} asked @returns {ToolPart} */
export function toolPart(asked) {
  const { id: toolCallId, status } = asked;
  if (asked.kind === "confirmation") return approvalPart(asked);
  const call =
    asked.kind === "sign_in"
      ? /** @type {const} */ ({
          type: "dynamic-tool",
          toolName: SIGN_IN,
          toolCallId,
          input: {
            source: asked.source,
            url: asked.url,
            ...(status === "pending" && { error: asked.refusal }),
          },
        })
      : /** @type {const} */ ({ type: `tool-${asked.tool}`, toolCallId, input: asked.arguments });
  if (status === "pending") return { ...call, state: "input-available" };
  const { value, error } = asked.kind === "sign_in" ? { value: { signedIn: true }, error: undefined } : asked;
  if (status === "answered" && error === undefined)
    return { ...call, state: "output-available", output: value, providerExecuted: true };
  return { ...call, state: "output-error", errorText: error ?? UNANSWERED, providerExecuted: true };
}

/**
 * A tool's result is private, so an approved call's output says only that.
 * @param {import("./state.js").ConfirmationInput} asked @returns {ApprovalPart}
 */
function approvalPart({ id, status, tool, title, arguments: input }) {
  const call = /** @type {const} */ ({
    type: "dynamic-tool",
    toolCallId: id,
    toolName: tool,
    title,
    input,
    providerExecuted: true,
  });
  if (status === "pending") return { ...call, state: "approval-requested", approval: { id } };
  if (status !== "approved") return { ...call, state: "output-denied", approval: { id, approved: false } };
  return { ...call, state: "output-available", approval: { id, approved: true }, output: { approved: true } };
}

/** @param {any} part @returns {string} */
export const toolNameOf = (part) => part.toolName ?? part.type.slice("tool-".length);

/** @param {any} part */
export const hasUnsentOutput = (part) =>
  ["output-available", "output-error"].includes(part?.state) && !part.providerExecuted;

/** Whether the page has answered, and has not heard that Formation knows. @param {any} part */
export const isDecided = (part) => part?.state === "approval-responded" || hasUnsentOutput(part);

/** @param {any} part One that `isDecided`. @returns {InputAnswer} */
export function answerIn({ state, toolName, approval, output, errorText }) {
  if (state === "approval-responded") return { approved: approval?.approved === true };
  if (state === "output-available") return { value: output };
  return toolName === SIGN_IN ? { approved: false } : { error: String(errorText || "The tool failed.") };
}

/**
 * The confirmations and the calls of client tools that wait for the page, as `onToolCall` gets them.
 * @param {PageMessage[]} messages
 * @returns {{ toolCallId: string, toolName: string, input: any, dynamic: boolean }[]} A confirmation is `dynamic`.
 */
export const openCalls = (messages) =>
  messages
    .flatMap(({ parts }) => parts)
    .filter(
      ({ state, toolName }) =>
        ["approval-requested", "input-available"].includes(state) && toolName !== SIGN_IN,
    )
    .map((part) => ({
      toolCallId: part.toolCallId,
      toolName: toolNameOf(part),
      input: part.input,
      dynamic: part.type === "dynamic-tool",
    }));
