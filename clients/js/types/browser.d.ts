import { ClientScope } from "./conversation.js";
export { Conversation } from "./conversation.js";
export { FormationError } from "./errors.js";
export { MAX_FILE_BYTES } from "./files.js";
export { expectedError, Scope, Stream, success } from "./lifecycle.js";
export { closeMarkdown } from "./markdown.js";
export { answerOf, cardOf, exchangesOf, filesOf, isFinished, OutOfStep, reduce, sentId, sourcesOf, textOf, } from "./state.js";
export type State = import("./state.js").State;
export type Message = import("./state.js").Message;
export type FilePart = import("./state.js").FilePart;
export type SourcePart = import("./state.js").SourcePart;
export type DataPart = import("./state.js").DataPart;
export type Run = import("./state.js").Run;
export type Input = import("./state.js").Input;
export type ConfirmationInput = import("./state.js").ConfirmationInput;
export type ClientToolInput = import("./state.js").ClientToolInput;
export type SignInInput = import("./state.js").SignInInput;
export type InputAnswer = import("./conversation.js").InputAnswer;
export type ConversationPage = import("./conversation.js").ConversationPage;
export type Answer = import("./state.js").Answer;
export type Exchange = import("./state.js").Exchange;
export type FeedEvent = import("./state.js").FeedEvent;
export type Update = import("./feed.js").Update;
export type HeaderValues = Record<string, string>;
/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Message} Message */
/** @typedef {import("./state.js").FilePart} FilePart */
/** @typedef {import("./state.js").SourcePart} SourcePart */
/** @typedef {import("./state.js").DataPart} DataPart */
/** @typedef {import("./state.js").Run} Run */
/** @typedef {import("./state.js").Input} Input */
/** @typedef {import("./state.js").ConfirmationInput} ConfirmationInput */
/** @typedef {import("./state.js").ClientToolInput} ClientToolInput */
/** @typedef {import("./state.js").SignInInput} SignInInput */
/** @typedef {import("./conversation.js").InputAnswer} InputAnswer */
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
