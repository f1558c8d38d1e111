import { FormationError } from "./errors.js";
export type Operation = "send" | "snapshot" | "stream" | "cancel" | "list" | "rename" | "erase" | "respond" | "rate";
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
export declare class Link {
    #private;
    /** @param {Prepare} prepare @param {LinkOptions & { onRefusal?: (error: FormationError) => void }} options */
    constructor(prepare: Prepare, { fetch, silenceMs, backoffMs, onRefusal }: LinkOptions & {
        onRefusal?: (error: FormationError) => void;
    });
    /**
     * Yields the text of the response as it arrives, after an empty string that says it was accepted.
     * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
     * @returns {AsyncGenerator<string, void>}
     */
    read(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): AsyncGenerator<string, void>;
    /** @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
    json(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): Promise<any>;
    /**
     * `json`, tried again. Every command is idempotent, so one whose answer was lost is safe to repeat.
     * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
     */
    call(operation: Operation, fields: Record<string, unknown>, signal?: AbortSignal): Promise<any>;
    /**
     * Waits before another try: as long as the server asked, plus jitter that grows with `failures`.
     * @param {number} failures @param {number | undefined} retryAfter @param {AbortSignal} [signal]
     */
    backOff(failures: number, retryAfter: number | undefined, signal?: AbortSignal): Promise<void>;
}
