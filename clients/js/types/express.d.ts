import type { Id } from "./arguments.js";
import type { Formation } from "./index.js";
import type { ClientTools, Context, Optional } from "./proxy.js";
export type FromRequest<R, T> = (req: R) => T | Promise<T>;
export type ExpressOptions<R> = {
    /**
     * The logged-in user's id, if there is one.
     * An open stream asks again every few seconds.
     */
    actorId: FromRequest<R, Id | null | undefined | false>;
    actorName?: FromRequest<R, string | undefined>;
    /**
     * What the page may do besides send, read and stop.
     */
    allow?: readonly Optional[];
    /**
     * Goes with each message, for the model and the tools.
     */
    context?: Context | FromRequest<R, Context>;
    /**
     * The tools that the page runs.
     */
    clientTools?: ClientTools | FromRequest<R, ClientTools>;
    /**
     * Other origins whose pages may use it, such as `https://app.example.com`.
     */
    origins?: readonly string[];
    /**
     * The largest upload, if less than Formation's 10 MiB.
     */
    maxFileBytes?: number;
};
export type Next = (error?: unknown) => void;
/** @import { Id } from "./arguments.js" */
/** @import { Formation } from "./index.js" */
/** @import { ClientTools, Context, Optional } from "./proxy.js" */
/** @template R, T @typedef {(req: R) => T | Promise<T>} FromRequest */
/**
 * @template R Express's request.
 * @typedef {object} ExpressOptions
 * @property {FromRequest<R, Id | null | undefined | false>} actorId The logged-in user's id, if there is one.
 *   An open stream asks again every few seconds.
 * @property {FromRequest<R, string | undefined>} [actorName]
 * @property {readonly Optional[]} [allow] What the page may do besides send, read and stop.
 * @property {Context | FromRequest<R, Context>} [context] Goes with each message, for the model and the tools.
 * @property {ClientTools | FromRequest<R, ClientTools>} [clientTools] The tools that the page runs.
 * @property {readonly string[]} [origins] Other origins whose pages may use it, such as `https://app.example.com`.
 * @property {number} [maxFileBytes] The largest upload, if less than Formation's 10 MiB.
 */
/** @typedef {(error?: unknown) => void} Next */
/**
 * Middleware for the `BrowserClient`: `app.use("/feed/:key", expressProxy(...))`.
 * @template [R=any] @param {Pick<Formation, "conversation">} formation @param {ExpressOptions<R>} options
 * @returns {[(req: R, res: any, next: Next) => void, (error: any, req: R, res: any, next: Next) => void]}
 */
export declare function expressProxy<R = any>(formation: Pick<Formation, "conversation">, { actorId, actorName, allow, context, clientTools, origins, maxFileBytes, ...others }: ExpressOptions<R>): [(req: R, res: any, next: Next) => void, (error: any, req: R, res: any, next: Next) => void];
