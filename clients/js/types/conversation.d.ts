import { FormationError } from "./errors.js";
import { Scope } from "./lifecycle.js";
import type { FeedOptions, Update } from "./feed.js";
import type { Failure, Stream } from "./lifecycle.js";
import type { Link, LinkOptions } from "./link.js";
import type { Answer, State } from "./state.js";
export type Abortable = {
    signal?: AbortSignal;
};
export type ClientOptions = LinkOptions & Abortable & {
    onFailure?: (failure: Failure) => void;
};
/** One reader's view of one conversation. It holds no connection until a stream is read. */
export declare class Conversation {
    #private;
    /** Owns the streams started here. */
    scope: Scope;
    /** Single exchanges with no retry, for proxies. */
    link: Link;
    /** @param {Scope} scope @param {Link} link */
    constructor(scope: Scope, link: Link);
    /**
     * Sending the same `messageId` again starts no second run.
     * @param {string} text @param {Abortable & { messageId?: string }} [options]
     * @returns {Promise<{ message_id: string, run_id: string, duplicate: boolean }>}
     */
    send(text: string, { messageId, signal }?: Abortable & {
        messageId?: string;
    }): Promise<{
        message_id: string;
        run_id: string;
        duplicate: boolean;
    }>;
    /** @param {Abortable & { limit?: number, before?: string }} [options] @returns {Promise<State>} */
    snapshot({ limit, before, signal }?: Abortable & {
        limit?: number;
        before?: string;
    }): Promise<State>;
    /**
     * Stops one run, or with no `runId` every unfinished one.
     * @param {string} [runId] @param {Abortable} [options] @returns {Promise<{ run_id: string, status: string }[]>}
     */
    stop(runId?: string, { signal }?: Abortable): Promise<{
        run_id: string;
        status: string;
    }[]>;
    /**
     * Every event after `after`, in order. A snapshot comes first if there is no `after`, and whenever one is needed.
     * @param {FeedOptions & { after?: number }} [options] @returns {Stream<Update, FormationError>}
     */
    subscribe(options?: FeedOptions & {
        after?: number;
    }): Stream<Update, FormationError>;
    /** The conversation's state, now and after each change. @param {FeedOptions} [options] @returns {Stream<State, FormationError>} */
    watch(options?: FeedOptions): Stream<State, FormationError>;
    /**
     * One run and its reply so far, until the run has finished.
     * @param {string} runId @param {Omit<FeedOptions, "limit">} [options] @returns {Stream<Answer, FormationError>}
     */
    follow(runId: string, options?: Omit<FeedOptions, "limit">): Stream<Answer, FormationError>;
    /**
     * Waits for a run's final text. Rejects with the code `run_failed` or `run_cancelled` if there is none.
     * @param {string} runId @param {Abortable} [options] @returns {Promise<string>}
     */
    reply(runId: string, { signal }?: Abortable): Promise<string>;
}
/** A scope in which conversations can be opened. @template Address */
export declare class ClientScope<Address> extends Scope {
    #private;
    /** @param {(address: Address) => Link} connect @param {ConstructorParameters<typeof Scope>[0]} options */
    constructor(connect: (address: Address) => Link, options: ConstructorParameters<typeof Scope>[0]);
    /** @param {Address} address */
    conversation(address: Address): Conversation;
    /** Closing the new scope closes its streams and no others. @param {Abortable} [options] @returns {ClientScope<Address>} */
    scope({ signal }?: Abortable): ClientScope<Address>;
}
