import { FormationError } from "./errors.js";
import type { Outcome } from "./lifecycle.js";
import type { Link } from "./link.js";
import type { Answer, FeedEvent, State } from "./state.js";
export type Update = {
    type: "snapshot";
    snapshot: State;
} | {
    type: "event";
    event: FeedEvent;
};
export type FeedOptions = {
    signal?: AbortSignal;
    /**
     * Start from about this many of the newest messages.
     */
    limit?: number;
    /**
     * A routine reconnect says only `live` again.
     */
    onStatus?: (status: "live" | "reconnecting") => void;
};
export declare const RECENT_MESSAGES = 20;
/**
 * @param {Link} link @param {FeedOptions & { after?: number }} options
 * @returns {AsyncGenerator<Outcome<Update, FormationError>>}
 */
export declare function updates(link: Link, { after: cursor, limit, signal, onStatus }: FeedOptions & {
    after?: number;
}): AsyncGenerator<Outcome<Update, FormationError>>;
/** @param {Link} link @param {FeedOptions} options @returns {AsyncGenerator<Outcome<State, FormationError>>} */
export declare function states(link: Link, options: FeedOptions): AsyncGenerator<Outcome<State, FormationError>>;
/**
 * Ends by itself only after it has yielded the run in a finished state.
 * @param {Link} link @param {string | null} runId @param {Omit<FeedOptions, "limit">} options
 * @returns {AsyncGenerator<Outcome<Answer, FormationError>>}
 */
export declare function answers(link: Link, runId: string | null, options: Omit<FeedOptions, "limit">): AsyncGenerator<Outcome<Answer, FormationError>>;
