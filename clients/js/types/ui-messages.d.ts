import type { Answer, Exchange, Message, Run, State } from "./state.js";
import type { ToolPart } from "./ui-tools.js";
export type Drafts = "replace" | "resume" | "hold";
export type View = {
    drafts?: Drafts;
    chatUrl?: string;
};
export type Metadata = {
    runId?: string;
    status?: Run["status"];
    error?: string;
    reason?: string;
    rating?: "up" | "down";
    author?: {
        kind: "agent" | "staff";
        name: string;
    };
};
export type NoticePart = {
    type: "data-progress";
    id: string;
    data: {
        text: string;
    };
} | {
    type: "data-card";
    id: string;
    data: {
        type: string;
        text: string;
        data: any;
    };
};
export type UIPart = {
    type: "text";
    text: string;
    state?: "streaming" | "done";
} | {
    type: "file";
    filename: string;
    mediaType: string;
    url: string;
} | {
    type: "source-url";
    sourceId: string;
    url: string;
    title: string;
    providerMetadata: {
        formation: {
            cited: boolean;
        };
    };
} | NoticePart | ToolPart;
export type UIMessage = {
    id: string;
    role: "user" | "assistant";
    parts: UIPart[];
    metadata?: Metadata;
};
export type PageMessage = {
    id: string;
    role: string;
    parts: any[];
    metadata?: any;
};
/** @import { Answer, Exchange, Message, Run, State } from "./state.js" */
/** @import { ToolPart } from "./ui-tools.js" */
/**
 * What to do about text that may yet be replaced. `replace` needs AI SDK 7. `resume` ends the response with the
 * error `REWRITTEN`, and the page resumes. `hold` sends no text until the run has finished.
 * @typedef {"replace" | "resume" | "hold"} Drafts
 */
/** @typedef {{ drafts?: Drafts, chatUrl?: string }} View `chatUrl` is `{api}/{id}`, for files. */
/**
 * An answer has its run's id and status. A message that was posted has its `author` instead.
 * @typedef {{ runId?: string, status?: Run["status"], error?: string, reason?: string, rating?: "up" | "down",
 *   author?: { kind: "agent" | "staff", name: string } }} Metadata
 */
/**
 * @typedef {{ type: "data-progress", id: string, data: { text: string } }
 *   | { type: "data-card", id: string, data: { type: string, text: string, data: any } }} NoticePart
 */
/**
 * @typedef {{ type: "text", text: string, state?: "streaming" | "done" }
 *   | { type: "file", filename: string, mediaType: string, url: string }
 *   | { type: "source-url", sourceId: string, url: string, title: string, providerMetadata: { formation: { cited: boolean } } }
 *   | NoticePart | ToolPart} UIPart
 */
/** @typedef {{ id: string, role: "user" | "assistant", parts: UIPart[], metadata?: Metadata }} UIMessage */
/** @typedef {{ id: string, role: string, parts: any[], metadata?: any }} PageMessage A message as `useChat` holds it. */
export declare const REWRITTEN = "The answer is being rewritten.";
/** The transient part that carries a message other than the one that is streaming. */
export declare const UPDATE = "data-formation-message";
/** The transient part that orders overlapping exchanges, each given as the ids of a question and its answer. */
export declare const ORDER = "data-formation-order";
/** The transient part that names messages that are gone, and brings posted ones, each with the id that it precedes. */
export declare const MISSED = "data-formation-missed";
/** The id that the page knows a question by. @param {string} feedId */
export declare const pageId: (feedId: string) => string;
/** The id to send a question's replacement with. @param {string} feedId */
export declare const nextVersion: (feedId: string) => string;
/** @param {Answer} answer @returns {Metadata} */
export declare const metadataOf: ({ run, message }: Answer) => Metadata;
/**
 * Progress and cards, the oldest first. A card's own type stays inside, where no tool can pass it off as another part's.
 * @param {Answer} answer @returns {NoticePart[]}
 */
export declare const noticeParts: ({ progress, cards }: Answer) => NoticePart[];
/** @param {Answer} answer @returns {UIPart[]} */
export declare const sourceParts: ({ message }: Answer) => UIPart[];
/** @param {Answer} answer */
export declare const awaitsReader: ({ run, inputs }: Answer) => boolean;
/** @param {Answer} answer @param {Drafts} [drafts] */
export declare const shownText: (answer: Answer, drafts?: Drafts) => string;
/** @param {Answer} answer @param {Drafts} [drafts] @returns {UIMessage} */
export declare function assistantMessage(answer: Answer, drafts?: Drafts): UIMessage;
/**
 * A message that no run wrote. The files come first, where `useChat` puts them.
 * @param {Message} message @param {string} chatUrl @returns {UIMessage}
 */
export declare function writtenMessage(message: Message, chatUrl: string): UIMessage;
/** @param {Exchange} exchange @param {View} view @returns {UIMessage[]} */
export declare const messagesOf: ({ message, answer }: Exchange, { drafts, chatUrl }: View) => UIMessage[];
/**
 * Each message, followed by one assistant message with its run's progress, cards, inputs and reply, if it has a run.
 * @param {State} state @param {View} [view] @returns {UIMessage[]}
 */
export declare const uiMessages: (state: State, view?: View) => UIMessage[];
/**
 * For a page that watches its conversation: the state's messages, but for what only the page knows yet.
 * @template {PageMessage} M @param {M[]} messages @param {State} state @param {View} [view] @returns {M[]}
 */
export declare function withState<M extends PageMessage>(messages: M[], state: State, view?: View): M[];
/** Whether the page shows an answer that has not finished. @param {PageMessage} message */
export declare const isUnderWay: ({ metadata }: PageMessage) => boolean;
/**
 * The id of the last answer up to which the page lacks nothing, or "". Resuming after it replays only the rest.
 * @param {PageMessage[]} messages
 */
export declare function resumeAfter(messages: PageMessage[]): string;
/**
 * For `onData`: the messages, with what an `UPDATE`, `ORDER` or `MISSED` part says about them.
 * @template {PageMessage} M @param {M[]} messages @param {{ type: string, data?: any }} part @returns {M[]}
 */
export declare function withUpdate<M extends PageMessage>(messages: M[], { type, data }: {
    type: string;
    data?: any;
}): M[];
/**
 * Why a request was refused, if that is what `useChat`'s error is about.
 * @param {Error | undefined} error @returns {{ code: string, message: string } | undefined}
 */
export declare function refusalOf(error: Error | undefined): {
    code: string;
    message: string;
} | undefined;
/**
 * For `sendAutomaticallyWhen`. Unlike the SDK's own tests, it also finds answers that a queued message follows.
 * A tool's output goes at once, so that a reload does not run the tool again while another call waits for the user.
 * @param {{ messages: PageMessage[] }} chat
 */
export declare function hasDecisionsToSend({ messages }: {
    messages: PageMessage[];
}): boolean;
