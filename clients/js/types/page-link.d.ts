import { Link } from "./link.js";
import type { LinkOptions, Operation, Prepare } from "./link.js";
export declare class PageLink extends Link {
    #private;
    /** @param {Prepare} prepare @param {LinkOptions & { hiddenPollMs?: number, proxyUrl?: string | URL }} options */
    constructor(prepare: Prepare, { hiddenPollMs, ...options }: LinkOptions & {
        hiddenPollMs?: number;
        proxyUrl?: string | URL;
    });
    /**
     * A stream that the page gives up just ends, as when the server closes it, and its reader opens the next.
     * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
     * @returns {AsyncGenerator<string, void>}
     */
    read(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): AsyncGenerator<string, void>;
}
