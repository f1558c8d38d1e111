import type { InputAnswer } from "./conversation.js";
import type { Input } from "./state.js";
import type { PageMessage } from "./ui-messages.js";
export type ApprovalPart = {
    type: "dynamic-tool";
    toolCallId: string;
    toolName: string;
    title: string;
    input: unknown;
    providerExecuted: true;
} & ({
    state: "approval-requested";
    approval: {
        id: string;
    };
} | {
    state: "output-available";
    approval: {
        id: string;
        approved: true;
    };
    output: unknown;
} | {
    state: "output-denied";
    approval: {
        id: string;
        approved: false;
    };
});
export type CallPart = ({
    type: `tool-${string}`;
} | {
    type: "dynamic-tool";
    toolName: string;
}) & {
    toolCallId: string;
    input: unknown;
} & ({
    state: "input-available";
} | {
    state: "output-available";
    output: unknown;
    providerExecuted: true;
} | {
    state: "output-error";
    errorText: string;
    providerExecuted: true;
});
export type ToolPart = ApprovalPart | CallPart;
export type ShownInput = Input & {
    refusal?: string;
};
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
export declare const SIGN_IN = "formation.sign_in";
/** @param {ShownInput} asked @returns {ToolPart} */
export declare function toolPart(asked: ShownInput): ToolPart;
/** @param {any} part @returns {string} */
export declare const toolNameOf: (part: any) => string;
/** @param {any} part */
export declare const hasUnsentOutput: (part: any) => boolean;
/** Whether the page has answered, and has not heard that Formation knows. @param {any} part */
export declare const isDecided: (part: any) => boolean;
/** @param {any} part One that `isDecided`. @returns {InputAnswer} */
export declare function answerIn({ state, toolName, approval, output, errorText }: any): InputAnswer;
/**
 * The confirmations and the calls of client tools that wait for the page, as `onToolCall` gets them.
 * @param {PageMessage[]} messages
 * @returns {{ toolCallId: string, toolName: string, input: any, dynamic: boolean }[]} A confirmation is `dynamic`.
 */
export declare const openCalls: (messages: PageMessage[]) => {
    toolCallId: string;
    toolName: string;
    input: any;
    dynamic: boolean;
}[];
