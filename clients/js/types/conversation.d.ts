import { FormationError } from "./errors.js";
import { Scope } from "./lifecycle.js";
import type { Id } from "./arguments.js";
import type { FeedOptions, Update } from "./feed.js";
import type { Failure, Stream } from "./lifecycle.js";
import type { Link, LinkOptions } from "./link.js";
import type { Answer, Input, State } from "./state.js";
export type Abortable = {
    signal?: AbortSignal;
};
export type ClientOptions = LinkOptions & Abortable & {
    onFailure?: (failure: Failure) => void;
};
export type ClientTool = {
    name: string;
    description?: string;
    /**
     * The JSON Schema of the arguments, an object.
     */
    parameters?: Record<string, unknown>;
};
export type InputAnswer = {
    approved: boolean;
    value?: never;
    error?: never;
} | {
    value: unknown;
    approved?: never;
    error?: never;
} | {
    error: string;
    approved?: never;
    value?: never;
};
export type SendOptions = {
    /**
     * Sending the same one again starts no second run.
     */
    messageId?: Id;
    /**
     * What the app knows. A proxy refuses it from a browser.
     */
    context?: Record<string, unknown>;
    /**
     * An earlier `messageId`. That exchange and all later ones are removed for good.
     */
    replaces?: Id;
    ifBusy?: "queue" | "reject" | "interrupt";
    /**
     * Ids from `upload`, or the `attachmentId`s of an earlier message's files.
     */
    attachments?: string[];
    /**
     * No reader sees an `app` message, so the agent speaks first. A proxy refuses a role.
     */
    role?: "user" | "app";
    /**
     * Offered to this run alone. A proxy refuses them from a browser.
     */
    clientTools?: readonly ClientTool[];
};
export type PostedMessage = {
    role: "user" | "agent" | "staff" | "app";
    /**
     * Only a message with files can do without.
     */
    text?: string;
    messageId?: Id;
    authorName?: string | null;
    /**
     * A string needs a time zone. It is shown, and never sets the order.
     */
    createdAt?: Date | string | null;
    attachments?: string[];
};
export type ConversationPage = {
    conversations: {
        conversation_key: string;
        title: string;
        created_at: string;
        updated_at: string;
    }[];
    /**
     * The `cursor` of the next page.
     */
    next: string | null;
};
/** One reader's view of one conversation. It holds no connection until a stream is read. */
export declare class Conversation {
    /** Owns the streams started here. */
    scope: Scope;
    /** The HTTP requests themselves, for proxies. */
    link: Link;
    /** @param {Scope} scope @param {Link} link */
    constructor(scope: Scope, link: Link);
    /**
     * @param {string} text @param {Abortable & SendOptions} [options]
     * @returns {Promise<{ message_id: string, run_id: string | null, duplicate: boolean }>} No run starts while paused.
     */
    send(text: string, { messageId, context, replaces, ifBusy, attachments, role, clientTools, signal, ...others }?: Abortable & SendOptions): Promise<{
        message_id: string;
        run_id: string | null;
        duplicate: boolean;
    }>;
    /**
     * Appends 1 to 200 messages, all or none, and starts no run. A known `messageId` is a duplicate. Not for a browser.
     * @param {Iterable<PostedMessage>} messages @param {Abortable} [options]
     * @returns {Promise<{ posted: number, duplicates: number }>}
     */
    post(messages: Iterable<PostedMessage>, { signal, ...others }?: Abortable): Promise<{
        posted: number;
        duplicates: number;
    }>;
    /**
     * Leaves the conversation to people. Unfinished runs are cancelled, and a message starts none. Not for a browser.
     * @param {Abortable} [options]
     */
    pause({ signal, ...others }?: Abortable): Promise<void>;
    /** The agent answers again, from the next message on. Not for a browser. @param {Abortable} [options] */
    resume({ signal, ...others }?: Abortable): Promise<void>;
    /**
     * Returns an id for `send`'s `attachments`. The server judges the type by the content.
     * @param {Blob & { name?: string }} file @param {Abortable & { name?: string }} [options] @returns {Promise<string>}
     */
    upload(file: Blob & {
        name?: string;
    }, { name, signal, ...others }?: Abortable & {
        name?: string;
    }): Promise<string>;
    /** @param {string} attachmentId @param {Abortable} [options] @returns {Promise<Blob>} */
    readFile(attachmentId: string, { signal, ...others }?: Abortable): Promise<Blob>;
    /** Where the app's proxy serves a file, for an `<img>` or a link. @param {string} attachmentId */
    fileUrl(attachmentId: string): string;
    /**
     * Answers an input. The first answer stands, and a different one rejects with `already_decided`.
     * @param {string} inputId @param {Abortable & InputAnswer} answer @returns {Promise<Input>}
     */
    respond(inputId: string, answer: Abortable & InputAnswer): Promise<Input>;
    /**
     * @param {string} messageId A reply's id in the feed. @param {"up" | "down" | null} rating Null takes it back.
     * @param {Abortable & { comment?: string }} [options]
     */
    rate(messageId: string, rating: "up" | "down" | null, { comment, signal, ...others }?: Abortable & {
        comment?: string;
    }): Promise<void>;
    /** @param {string} title @param {Abortable} [options] */
    rename(title: string, { signal, ...others }?: Abortable): Promise<void>;
    /** @param {Abortable} [options] */
    erase({ signal, ...others }?: Abortable): Promise<void>;
    /** @param {Abortable & { limit?: number, before?: string }} [options] @returns {Promise<State>} */
    snapshot({ limit, before, signal, ...others }?: Abortable & {
        limit?: number;
        before?: string;
    }): Promise<State>;
    /**
     * Stops one run, or with no `runId` every unfinished one.
     * @param {string | null} [runId] @param {Abortable} [options] @returns {Promise<{ run_id: string, status: string }[]>}
     */
    stop(runId?: string | null, { signal, ...others }?: Abortable): Promise<{
        run_id: string;
        status: string;
    }[]>;
    /**
     * Every event after `after`, in order. A snapshot comes first if there is no `after`, and whenever one is needed.
     * @param {FeedOptions & { after?: number }} [options] @returns {Stream<Update, FormationError>}
     */
    subscribe({ after, limit, onStatus, signal, ...others }?: FeedOptions & {
        after?: number;
    }): Stream<Update, FormationError>;
    /** The conversation's state, now and after each change. @param {FeedOptions} [options] @returns {Stream<State, FormationError>} */
    watch({ limit, onStatus, signal, ...others }?: FeedOptions): Stream<State, FormationError>;
    /**
     * One run and its reply so far, until the run has finished.
     * @param {string | null} runId @param {Omit<FeedOptions, "limit">} [options] @returns {Stream<Answer, FormationError>}
     */
    follow(runId: string | null, { onStatus, signal, ...others }?: Omit<FeedOptions, "limit">): Stream<Answer, FormationError>;
    /**
     * Waits for a run's final text. If there is none, the code says why, such as `conversation_paused`.
     * @param {string | null} runId @param {Abortable} [options] @returns {Promise<string>}
     */
    reply(runId: string | null, { signal, ...others }?: Abortable): Promise<string>;
}
/**
 * A scope in which conversations can be opened.
 * @template Address
 * @template [Owner=Address] Says whose conversations to list.
 */
export declare class ClientScope<Address, Owner = Address> extends Scope {
    #private;
    /** @param {(address: Address | Owner) => Link} connect @param {ConstructorParameters<typeof Scope>[0]} options */
    constructor(connect: (address: Address | Owner) => Link, options: ConstructorParameters<typeof Scope>[0]);
    /** @param {Address} address */
    conversation(address: Address): Conversation;
    /**
     * One user's conversations, the latest activity first.
     * @param {Owner} owner @param {Abortable & { keyPrefix?: string, limit?: number, cursor?: string | null }} [options]
     * @returns {Promise<ConversationPage>}
     */
    conversations(owner: Owner, { keyPrefix, limit, cursor, signal, ...others }?: Abortable & {
        keyPrefix?: string;
        limit?: number;
        cursor?: string | null;
    }): Promise<ConversationPage>;
    /** Closing the new scope closes its streams and no others. @param {Abortable} [options] @returns {ClientScope<Address, Owner>} */
    scope({ signal, ...others }?: Abortable): ClientScope<Address, Owner>;
}
