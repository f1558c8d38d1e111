import { FormationError } from "./errors.js";
import type { Stream } from "./lifecycle.js";
/** @import { Stream } from "./lifecycle.js" */
export declare const NO_STORE: {
    "cache-control": string;
};
/** @param {string} message */
export declare const invalid: (message: string) => FormationError;
export declare const unauthenticated: () => FormationError;
/** @param {Request} request @param {number} maxBytes @returns {Promise<Record<string, any>>} */
export declare function readObject(request: Request, maxBytes: number): Promise<Record<string, any>>;
/** Formation's own error shape. Anything but a `FormationError` is thrown on. @param {unknown} error */
export declare function refuse(error: unknown): Response;
export type BodyOptions = {
    /**
     * The last text when the stream does not reach its natural end.
     */
    interrupted?: string;
    /**
     * Quiet after which a comment is sent.
     */
    heartbeatMs?: number;
    /**
     * Whether the reader may still read. It is asked every few seconds.
     */
    authorized?: () => unknown;
    /**
     * The last text when `authorized` says no.
     */
    revoked?: string;
};
export type TextStream = Stream<string, Error> | Stream<string, FormationError>;
/**
 * @typedef {object} BodyOptions
 * @property {string} [interrupted] The last text when the stream does not reach its natural end.
 * @property {number} [heartbeatMs] Quiet after which a comment is sent.
 * @property {() => unknown} [authorized] Whether the reader may still read. It is asked every few seconds.
 * @property {string} [revoked] The last text when `authorized` says no.
 */
/** @typedef {Stream<string, Error> | Stream<string, FormationError>} TextStream */
/**
 * Answers with a stream's text. Its first outcome decides the status, and the reader's leaving closes it.
 * @param {TextStream} stream @param {BodyOptions & { headers?: Record<string, string> }} [options]
 */
export declare function eventStream(stream: TextStream, { headers, ...options }?: BodyOptions & {
    headers?: Record<string, string>;
}): Promise<Response>;
