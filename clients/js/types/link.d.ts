import { FormationError } from "./errors.js";
export type Operation = "send" | "snapshot" | "stream" | "cancel" | "list" | "rename" | "erase" | "respond" | "rate" | "upload" | "read_file" | "post" | "pause" | "put_credential" | "delete_credential";
export type Call = {
    url: string | URL;
    headers: Record<string, string>;
    body: string;
};
export type Prepare = (operation: Operation, fields: Record<string, unknown>) => Promise<Call>;
export type LinkOptions = {
    fetch?: typeof fetch;
    /**
     * A link that says nothing for this long is dead. Heartbeats come every 15 s.
     */
    silenceMs?: number;
    /**
     * The first retry waits up to this long; each later one up to twice the last.
     */
    backoffMs?: number;
};
/** A link is made for each conversation, but a client refuses its options at once. @param {LinkOptions} options */
export declare const checkLinkOptions: ({ fetch, silenceMs, backoffMs, ...others }: LinkOptions) => void;
export declare class Link {
    #private;
    /** Only a `BrowserClient`'s link has one. */
    proxyUrl: string | URL | undefined;
    /** Only a backend's link has one. */
    actorId: string | undefined;
    /** @param {Prepare} prepare @param {LinkOptions & { onRefusal?: (error: FormationError) => void, proxyUrl?: string | URL, actorId?: string }} options */
    constructor(prepare: Prepare, { fetch, silenceMs, backoffMs, onRefusal, proxyUrl, actorId, }: LinkOptions & {
        onRefusal?: (error: FormationError) => void;
        proxyUrl?: string | URL;
        actorId?: string;
    });
    /**
     * Yields the text of the response as it arrives, after an empty string that says it was accepted.
     * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
     * @returns {AsyncGenerator<string, void>}
     */
    read(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): AsyncGenerator<string, void>;
    /** @param {string} attachmentId @param {AbortSignal} [signal] */
    file(attachmentId: string, signal?: AbortSignal): Promise<{
        headers: Headers;
        blob: Blob;
    }>;
    /** @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
    json(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): Promise<any>;
    /** @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
    call(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): Promise<any>;
    /**
     * Every command is idempotent, so one whose answer was lost is safe to repeat.
     * @template T @param {() => Promise<T>} attempt @param {AbortSignal} [signal]
     */
    retrying<T>(attempt: () => Promise<T>, signal?: AbortSignal): Promise<T>;
    /**
     * Waits before another try: as long as the server asked, plus jitter that grows with `failures`.
     * @param {number} failures @param {number | undefined} retryAfter @param {AbortSignal} [signal]
     */
    backOff(failures: number, retryAfter: number | undefined, signal?: AbortSignal): Promise<void>;
}
