import { FormationError } from "./errors.js";
import type { Stream } from "./lifecycle.js";
/** @import { Stream } from "./lifecycle.js" */
export declare const NO_STORE: {
    "cache-control": string;
};
/** @param {string} message */
export declare const invalid: (message: string) => FormationError;
/** @param {Request} request @param {number} maxBytes @returns {Promise<Record<string, any>>} */
export declare function readObject(request: Request, maxBytes: number): Promise<Record<string, any>>;
/** Formation's own error shape. Anything but a `FormationError` is thrown on. @param {unknown} error */
export declare function refuse(error: unknown): Response;
/**
 * Answers with a stream's text. Its first outcome decides the status, and the reader's leaving closes it.
 * @param {Stream<string, Error> | Stream<string, FormationError>} stream
 * @param {{ headers?: Record<string, string>, interrupted?: string, heartbeatMs?: number }} [options]
 *   `interrupted` is the last text when the stream does not reach its natural end.
 *   `heartbeatMs` is only for a stream that yields whole frames.
 */
export declare function eventStream(stream: Stream<string, Error> | Stream<string, FormationError>, { headers, interrupted, heartbeatMs }?: {
    headers?: Record<string, string>;
    interrupted?: string;
    heartbeatMs?: number;
}): Promise<Response>;
