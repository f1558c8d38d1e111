export type Part = {
    id: string;
    kind: string;
    text: string;
    format: "markdown" | "plain";
    streaming: boolean;
};
export type FilePart = {
    id: string;
    kind: "file";
    attachmentId: string;
    name: string;
    mediaType: string;
    size: number;
};
export type SourcePart = {
    id: string;
    kind: "source";
    url: string;
    title: string;
    cited: boolean;
};
export type DataPart = {
    id: string;
    kind: "data";
    type: string;
    data: any;
};
export type Message = {
    /**
     * `message:<message id>`, `reply:<message id>`, `progress:<event id>` or `card:<id>`.
     */
    id: string;
    actor: {
        id: string;
        kind: "user" | "agent" | "staff";
        name: string;
    };
    status: "streaming" | "complete" | "failed";
    /**
     * Other kinds of part may follow the text. `filesOf`, `sourcesOf` and `cardOf` give those.
     */
    parts: Part[];
    createdAt: string;
    /**
     * On the messages that a run wrote, and so on none that was posted.
     */
    runId?: string;
    attemptId?: string;
    rating?: "up" | "down";
};
export type Run = {
    id: string;
    status: "queued" | "running" | "waiting_input" | "completed" | "failed" | "cancelled";
    /**
     * The message that it answers. The feed lacks one that has the role `app`.
     */
    messageId: string;
    error?: {
        code: string;
        reason?: string;
    };
};
export type ConfirmationInput = {
    id: string;
    runId: string;
    /**
     * The id of the last card or progress notice that the run had shown by then.
     */
    after?: string;
    kind: "confirmation";
    status: "pending" | "approved" | "denied" | "expired";
    tool: string;
    title: string;
    arguments: Record<string, unknown>;
};
export type ClientToolInput = {
    id: string;
    runId: string;
    /**
     * The id of the last card or progress notice that the run had shown by then.
     */
    after?: string;
    kind: "client_tool";
    status: "pending" | "answered" | "denied" | "expired";
    tool: string;
    arguments: Record<string, unknown>;
    value?: unknown;
    error?: string;
};
export type SignInInput = {
    id: string;
    runId: string;
    /**
     * The id of the last card or progress notice that the run had shown by then.
     */
    after?: string;
    kind: "sign_in";
    status: "pending" | "answered" | "denied" | "expired";
    source: string;
    /**
     * Signing in there gives the code that answers this.
     */
    url: string;
};
export type Input = ConfirmationInput | ClientToolInput | SignInInput;
export type State = {
    conversationId: string;
    sequence: number;
    /**
     * While it is, people answer, and a message starts no run.
     */
    paused: boolean;
    messages: Message[];
    runs: Run[];
    inputs: Input[];
    hasMore?: boolean;
};
export type Change = {
    type: "message.upsert";
    message: Message;
} | {
    type: "run.upsert";
    run: Run;
} | {
    type: "input.upsert";
    input: Input;
} | {
    type: "conversation.upsert";
    conversation: {
        paused: boolean;
    };
} | {
    type: "text.delta";
    messageId: string;
    partId: string;
    delta: string;
};
export type FeedEvent = {
    version: number;
    conversationId: string;
    eventId: string;
    sequence: number;
    data: Change;
};
export type Answer = {
    run: Run;
    message: Message | undefined;
    text: string;
    progress: Message[];
    cards: Message[];
    inputs: Input[];
};
export type Exchange = {
    /**
     * What a user sent, or someone posted. There is none where the agent spoke first.
     */
    message?: Message;
    /**
     * There is none to a message that was posted, or sent while paused.
     */
    answer?: Answer;
};
/** @typedef {{ id: string, kind: string, text: string, format: "markdown" | "plain", streaming: boolean }} Part */
/** @typedef {{ id: string, kind: "file", attachmentId: string, name: string, mediaType: string, size: number }} FilePart */
/**
 * A link that a tool returned. `cited` says whether the reply's text holds the address.
 * @typedef {{ id: string, kind: "source", url: string, title: string, cited: boolean }} SourcePart
 */
/**
 * What a tool gave for a page to draw. Its message's text says the same in words.
 * @typedef {{ id: string, kind: "data", type: string, data: any }} DataPart
 */
/**
 * @typedef {object} Message
 * @property {string} id `message:<message id>`, `reply:<message id>`, `progress:<event id>` or `card:<id>`.
 * @property {{ id: string, kind: "user" | "agent" | "staff", name: string }} actor
 * @property {"streaming" | "complete" | "failed"} status
 * @property {Part[]} parts Other kinds of part may follow the text. `filesOf`, `sourcesOf` and `cardOf` give those.
 * @property {string} createdAt
 * @property {string} [runId] On the messages that a run wrote, and so on none that was posted.
 * @property {string} [attemptId]
 * @property {"up" | "down"} [rating]
 */
/**
 * @typedef {object} Run
 * @property {string} id
 * @property {"queued" | "running" | "waiting_input" | "completed" | "failed" | "cancelled"} status
 * @property {string} messageId The message that it answers. The feed lacks one that has the role `app`.
 * @property {{ code: string, reason?: string }} [error]
 */
/**
 * @typedef {object} ConfirmationInput A tool call that the reader is asked to confirm.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"confirmation"} kind
 * @property {"pending" | "approved" | "denied" | "expired"} status
 * @property {string} tool
 * @property {string} title
 * @property {Record<string, unknown>} arguments
 */
/**
 * @typedef {object} ClientToolInput A call of one of a send's `clientTools`. Once answered, it has a `value` or an `error`.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"client_tool"} kind
 * @property {"pending" | "answered" | "denied" | "expired"} status
 * @property {string} tool
 * @property {Record<string, unknown>} arguments
 * @property {unknown} [value]
 * @property {string} [error]
 */
/**
 * @typedef {object} SignInInput A tool source that needs the reader's own account.
 * @property {string} id
 * @property {string} runId
 * @property {string} [after] The id of the last card or progress notice that the run had shown by then.
 * @property {"sign_in"} kind
 * @property {"pending" | "answered" | "denied" | "expired"} status
 * @property {string} source
 * @property {string} url Signing in there gives the code that answers this.
 */
/** @typedef {ConfirmationInput | ClientToolInput | SignInInput} Input */
/**
 * @typedef {object} State A snapshot, or a snapshot with later events applied.
 * @property {string} conversationId
 * @property {number} sequence
 * @property {boolean} paused While it is, people answer, and a message starts no run.
 * @property {Message[]} messages
 * @property {Run[]} runs
 * @property {Input[]} inputs
 * @property {boolean} [hasMore]
 */
/**
 * @typedef {{ type: "message.upsert", message: Message }
 *   | { type: "run.upsert", run: Run }
 *   | { type: "input.upsert", input: Input }
 *   | { type: "conversation.upsert", conversation: { paused: boolean } }
 *   | { type: "text.delta", messageId: string, partId: string, delta: string }} Change
 */
/** @typedef {{ version: number, conversationId: string, eventId: string, sequence: number, data: Change }} FeedEvent */
/**
 * @typedef {object} Answer One run and its reply so far.
 * @property {Run} run
 * @property {Message | undefined} message
 * @property {string} text
 * @property {Message[]} progress
 * @property {Message[]} cards
 * @property {Input[]} inputs
 */
/**
 * @typedef {object} Exchange
 * @property {Message} [message] What a user sent, or someone posted. There is none where the agent spoke first.
 * @property {Answer} [answer] There is none to a message that was posted, or sent while paused.
 */
/** The event does not follow from the state. Only a new snapshot mends that. */
export declare class OutOfStep extends Error {
    name: string;
}
/**
 * Returns the state after `event`. What did not change keeps its identity, so views can skip it.
 * @param {State} state @param {FeedEvent} event @returns {State}
 */
export declare function reduce(state: State, { sequence, data }: FeedEvent): State;
/** @param {Run} run */
export declare const isFinished: (run: Run) => boolean;
/** @param {Message | undefined} message */
export declare const textOf: (message: Message | undefined) => string;
/** @param {Message | undefined} message */
export declare const filesOf: (message: Message | undefined) => FilePart[];
/** The links that a reply's tools returned, the cited ones first. @param {Message | undefined} message */
export declare const sourcesOf: (message: Message | undefined) => SourcePart[];
/** A card's `type` and `data`, or nothing for any other message. @param {Message | undefined} message */
export declare const cardOf: (message: Message | undefined) => DataPart | undefined;
/** The id that a user's message was sent with. @param {string} feedId */
export declare const sentId: (feedId: string) => string;
/** @param {Run} run */
export declare const replyId: (run: Run) => string;
/** @param {{ messages: Message[], inputs?: Input[] }} state @param {Run} run @returns {Answer} */
export declare function answerOf({ messages, inputs }: {
    messages: Message[];
    inputs?: Input[];
}, run: Run): Answer;
/**
 * A state in the order that a page shows it. The feed's is that of arrival, where a queued question comes before the
 * answer to the one above it. An answer to a message that the feed lacks is left out until it has something to show.
 * @param {Pick<State, "messages" | "runs" | "inputs">} state @returns {Exchange[]}
 */
export declare function exchangesOf({ messages, runs, inputs }: Pick<State, "messages" | "runs" | "inputs">): Exchange[];
