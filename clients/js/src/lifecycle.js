// Who owns a stream, when it starts and how it ends. Nothing here knows about HTTP.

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
export const success = (value) => ({ kind: "success", value });
/** @type {<E>(error: E) => { kind: "expectedError", error: E }} */
export const expectedError = (error) => ({ kind: "expectedError", error });

/** @param {ArrayBuffer | Uint8Array} bytes */
export const toHex = (bytes) =>
  Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");
// Not randomUUID(): browsers withhold that from pages served over plain HTTP.
export const randomId = () => toHex(crypto.getRandomValues(new Uint8Array(16)));

/** Waits until `ms` have passed or `signal` aborts. @param {number} ms @param {AbortSignal} [signal] */
export async function pause(ms, signal) {
  if (signal?.aborted) return;
  await new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve(undefined);
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}

const CANCELLED = /** @type {const} */ ({ kind: "cancelled" });
const DONE = /** @type {const} */ ({ done: true, value: undefined });
const ignore = () => {};

/**
 * Cold, single-consumer and pull-based.
 * @template T
 * @template [E=Error]
 */
export class Stream {
  #source;
  #owner;
  #parentSignal;
  #controller = new AbortController();
  /** @type {Promise<AsyncIterator<Outcome<T, E>>> | undefined} */
  #iterator;
  /** @type {((outcome: Outcome<T, E> | undefined) => void) | undefined} Settles the pending `next()`. */
  #deliver;
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {{ cause: unknown } | undefined} */
  #failedUnwinding;
  #iterated = false;
  #ended = false;
  #ownership = { close: () => this.#close() };

  /** @param {Source<T, E>} source @param {Owner} owner @param {AbortSignal} [signal] */
  constructor(source, owner, signal) {
    this.#source = source;
    this.#owner = owner;
    this.#parentSignal = signal;
  }

  [Symbol.asyncIterator]() {
    if (this.#iterated) throw new TypeError("A stream can be iterated only once. Ask for a new one.");
    this.#iterated = true;
    return this;
  }

  /** @returns {Promise<IteratorResult<Outcome<T, E>, undefined>>} */
  async next() {
    if (this.#deliver)
      throw new TypeError("A stream has one consumer: the previous next() is still pending.");
    if (!this.#iterator && !this.#ended) this.#start();
    if (this.#ended) return this.return();
    /** @type {Outcome<T, E> | undefined} */
    const outcome = await new Promise((resolve) => {
      this.#deliver = resolve;
      if (this.#closing) resolve(CANCELLED);
      else this.#pull().then(resolve);
    });
    this.#deliver = undefined;
    if (!outcome) return this.return();
    if (outcome.kind !== "success") this.close();
    return { done: false, value: outcome };
  }

  /** @returns {Promise<IteratorReturnResult<undefined>>} */
  async return() {
    await this.close();
    return DONE;
  }

  /** Resolves once the source has cleaned up, and rejects if that failed. */
  close() {
    this.#ended = true;
    return this.#close();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #start() {
    if (this.#parentSignal?.aborted || !this.#owner.accept(this.#ownership)) {
      this.#ended = true;
      return;
    }
    this.#parentSignal?.addEventListener("abort", this.#ownership.close);
    this.#iterator = Promise.resolve({ signal: this.#controller.signal })
      .then(this.#source)
      .then((outcomes) => outcomes[Symbol.asyncIterator]());
  }

  /** @returns {Promise<Outcome<T, E> | undefined>} */
  async #pull() {
    const { signal } = this.#controller;
    try {
      const iterator = await this.#iterator;
      if (!iterator || signal.aborted) return CANCELLED;
      const step = await iterator.next();
      return step.done ? undefined : step.value;
    } catch (cause) {
      if (signal.aborted) {
        // A generator that is aborted mid-await runs its `finally` inside this very next().
        if (/** @type {Error} */ (cause)?.name !== "AbortError") this.#failedUnwinding = { cause };
        return CANCELLED;
      }
      const failure = { id: randomId(), cause };
      this.#owner.report(failure);
      return { kind: "unexpectedFailure", failure };
    }
  }

  #close() {
    if (!this.#closing) {
      this.#closing = this.#cleanUp();
      this.#closing.catch(ignore); // Whoever awaits the close hears of it; an abort has no such caller.
      this.#parentSignal?.removeEventListener("abort", this.#ownership.close);
      this.#deliver?.(CANCELLED);
      this.#controller.abort();
    }
    return this.#closing;
  }

  async #cleanUp() {
    try {
      const iterator = await this.#iterator?.catch(ignore);
      await iterator?.return?.();
      if (this.#failedUnwinding) throw this.#failedUnwinding.cause;
    } finally {
      this.#owner.release(this.#ownership);
    }
  }
}

/** Owns the streams started in it and the scopes opened on it. One with no parent is a root. */
export class Scope {
  /** @type {Set<Closable>} */
  #owned = new Set();
  /** @type {Promise<void> | undefined} */
  #closing;
  /** @type {Owner} */
  #owner;
  #detach;

  /** @param {{ parent?: Scope, signal?: AbortSignal, onFailure?: (failure: Failure) => void }} [options] */
  constructor({ parent, signal, onFailure = (failure) => console.error(failure) } = {}) {
    const above = parent && parent.#owner;
    this.#owner = {
      accept: (owned) => !this.#closing && Boolean(this.#owned.add(owned)),
      release: (owned) => void this.#owned.delete(owned),
      // A hook that throws must not turn an outcome into a rejection.
      report: above?.report ?? ((failure) => void (async () => onFailure(failure))().catch(console.error)),
    };
    const close = () => void this.close().catch(ignore);
    this.#detach = () => {
      signal?.removeEventListener("abort", close);
      above?.release(this);
    };
    signal?.addEventListener("abort", close);
    if (signal?.aborted || above?.accept(this) === false) close();
  }

  /** How many started streams and open scopes this owns. */
  get size() {
    return this.#owned.size;
  }

  /**
   * @template T
   * @template [E=Error]
   * @param {Source<T, E>} source
   * @param {{ signal?: AbortSignal }} [options]
   * @returns {Stream<T, E>}
   */
  stream(source, { signal } = {}) {
    return new Stream(source, this.#owner, signal);
  }

  /** Closes all that this owns, even if some of it fails to clean up. @returns {Promise<void>} */
  close() {
    if (!this.#closing) {
      /** @type {Promise<void>[]} */
      const closes = [];
      // Set before anything is aborted, so that an abort listener can start nothing here.
      this.#closing = Promise.resolve().then(async () => {
        const results = await Promise.allSettled(closes);
        this.#detach();
        const errors = results.flatMap((result) => (result.status === "rejected" ? [result.reason] : []));
        if (errors.length > 1) throw new AggregateError(errors, "Several streams failed to clean up.");
        if (errors.length) throw errors[0];
      });
      for (const owned of this.#owned) closes.push(owned.close());
    }
    return this.#closing;
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}
