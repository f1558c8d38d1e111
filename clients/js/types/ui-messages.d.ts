import type { Answer, Run, State } from "./state.js";
export type Drafts = "replace" | "resume" | "hold";
export type Metadata = {
    runId: string;
    status: Run["status"];
    error?: string;
};
export type UIPart = {
    type: "text";
    text: string;
    state?: "streaming" | "done";
} | {
    type: "data-progress";
    id: string;
    data: {
        text: string;
    };
};
export type UIMessage = {
    id: string;
    role: "user" | "assistant";
    parts: UIPart[];
    metadata?: Metadata;
};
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
export declare const REWRITTEN = "The answer is being rewritten.";
/**
 * Each question, followed by one assistant message with its run's progress and reply.
 * @param {State} state @param {{ drafts?: Drafts }} [options] @returns {UIMessage[]}
 */
export declare function uiMessages({ messages, runs }: State, { drafts }?: {
    drafts?: Drafts;
}): UIMessage[];
/** Turns one run's successive answers into the chunks that take a client from each to the next. */
export declare class ChunkWriter {
    #private;
    /** Nothing may follow what was last written. */
    done: boolean;
    /** @param {Drafts} drafts */
    constructor(drafts: Drafts);
    /** @param {Answer} answer @returns {Generator<Record<string, unknown>>} */
    write({ run, text, progress }: Answer): Generator<Record<string, unknown>>;
}
