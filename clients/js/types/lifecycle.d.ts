export type Failure = {
    id: string;
    cause: unknown;
};
export type Outcome<T, E = Error> = {
    kind: "success";
    value: T;
} | {
    kind: "expectedError";
    error: E;
} | {
    kind: "unexpectedFailure";
    failure: Failure;
} | {
    kind: "cancelled";
};
export type Source<T, E> = (invocation: {
    signal: AbortSignal;
}) => AsyncIterable<Outcome<T, E>> | Promise<AsyncIterable<Outcome<T, E>>>;
export type Closable = {
    close(): Promise<void>;
};
export type Owner = {
    /**
     * False once the owner is closing.
     */
    accept: (owned: Closable) => boolean;
    release: (owned: Closable) => void;
    report: (failure: Failure) => void;
};
/** @typedef {{ id: string, cause: unknown }} Failure */
/**
 * `success` repeats; the other three end the stream.
 * @template T
 * @template [E=Error]
 * @typedef {{ kind: "success", value: T }
 *   | { kind: "expectedError", error: E }
 *   | { kind: "unexpectedFailure", failure: Failure }
 *   | { kind: "cancelled" }} Outcome
 */
/**
 * Produces a stream's outcomes. It must end soon after `signal` aborts: no timeout is put on it.
 * @template T, E
 * @typedef {(invocation: { signal: AbortSignal }) =>
 *   AsyncIterable<Outcome<T, E>> | Promise<AsyncIterable<Outcome<T, E>>>} Source
 */
/** @typedef {{ close(): Promise<void> }} Closable */
/**
 * @typedef {object} Owner
 * @property {(owned: Closable) => boolean} accept False once the owner is closing.
 * @property {(owned: Closable) => void} release
 * @property {(failure: Failure) => void} report
 */
/** @type {<T>(value: T) => { kind: "success", value: T }} */
export declare const success: <T>(value: T) => {
    kind: "success";
    value: T;
};
/** @type {<E>(error: E) => { kind: "expectedError", error: E }} */
export declare const expectedError: <E>(error: E) => {
    kind: "expectedError";
    error: E;
};
/** @param {ArrayBuffer | Uint8Array} bytes */
export declare const toHex: (bytes: ArrayBuffer | Uint8Array) => string;
export declare const randomId: () => string;
/** Waits until `ms` have passed or `signal` aborts. @param {number} ms @param {AbortSignal} [signal] */
export declare function pause(ms: number, signal?: AbortSignal): Promise<void>;
/**
 * Cold, single-consumer and pull-based.
 * @template T
 * @template [E=Error]
 */
export declare class Stream<T, E = Error> {
    #private;
    /** @param {Source<T, E>} source @param {Owner} owner @param {AbortSignal} [signal] */
    constructor(source: Source<T, E>, owner: Owner, signal?: AbortSignal);
    [Symbol.asyncIterator](): this;
    /** @returns {Promise<IteratorResult<Outcome<T, E>, undefined>>} */
    next(): Promise<IteratorResult<Outcome<T, E>, undefined>>;
    /** @returns {Promise<IteratorReturnResult<undefined>>} */
    return(): Promise<IteratorReturnResult<undefined>>;
    /** Resolves once the source has cleaned up, and rejects if that failed. */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
/** Owns the streams started in it and the scopes opened on it. One with no parent is a root. */
export declare class Scope {
    #private;
    /** @param {{ parent?: Scope, signal?: AbortSignal, onFailure?: (failure: Failure) => void }} [options] */
    constructor({ parent, signal, onFailure }?: {
        parent?: Scope;
        signal?: AbortSignal;
        onFailure?: (failure: Failure) => void;
    });
    /** How many started streams and open scopes this owns. */
    get size(): number;
    /**
     * @template T
     * @template [E=Error]
     * @param {Source<T, E>} source
     * @param {{ signal?: AbortSignal }} [options]
     * @returns {Stream<T, E>}
     */
    stream<T, E = Error>(source: Source<T, E>, { signal }?: {
        signal?: AbortSignal;
    }): Stream<T, E>;
    /** Closes all that this owns, even if some of it fails to clean up. @returns {Promise<void>} */
    close(): Promise<void>;
    [Symbol.asyncDispose](): Promise<void>;
}
