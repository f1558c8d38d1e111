import { ClientScope } from "./conversation.js";
export { Conversation } from "./conversation.js";
export { FormationError } from "./errors.js";
export { MAX_FILE_BYTES } from "./files.js";
export { expectedError, Scope, Stream, success } from "./lifecycle.js";
export { closeMarkdown } from "./markdown.js";
export { answerOf, exchangesOf, filesOf, isFinished, OutOfStep, reduce, sentId, textOf } from "./state.js";
export type State = import("./state.js").State;
export type Message = import("./state.js").Message;
export type FilePart = import("./state.js").FilePart;
export type Run = import("./state.js").Run;
export type Input = import("./state.js").Input;
export type ConversationPage = import("./conversation.js").ConversationPage;
export type Answer = import("./state.js").Answer;
export type Exchange = import("./state.js").Exchange;
export type FeedEvent = import("./state.js").FeedEvent;
export type Update = import("./feed.js").Update;
export type HeaderValues = Record<string, string>;
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Message} Message */
/** @typedef {import("./state.js").FilePart} FilePart */
/** @typedef {import("./state.js").Run} Run */
/** @typedef {import("./state.js").Input} Input */
/** @typedef {import("./conversation.js").ConversationPage} ConversationPage */
/** @typedef {import("./state.js").Answer} Answer */
/** @typedef {import("./state.js").Exchange} Exchange */
/** @typedef {import("./state.js").FeedEvent} FeedEvent */
/** @typedef {import("./feed.js").Update} Update */
/** @typedef {Record<string, string>} HeaderValues */
/**
 * `conversation(url)` takes the URL at which the app proxies that conversation, and `conversations(url)` any such URL.
 * @extends {ClientScope<string | URL>}
 */
export declare class BrowserClient extends ClientScope<string | URL> {
    /**
     * @param {import("./conversation.js").ClientOptions
     *   & { headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>), hiddenPollMs?: number }} [options]
     *   A `headers` function is called for each request, for tokens that expire.
     *   A hidden page holds no stream, and catches up every `hiddenPollMs`.
     */
    constructor({ headers, hiddenPollMs, signal, onFailure, ...options }?: import("./conversation.js").ClientOptions & {
        headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>);
        hiddenPollMs?: number;
    });
}
