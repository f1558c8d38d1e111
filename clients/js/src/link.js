// One HTTP exchange at a time, with a limit on silence.
import { FormationError, refusal, unreachable } from "./errors.js";

/** @typedef {"send" | "snapshot" | "stream" | "cancel" | "list" | "rename" | "erase" | "respond" | "rate"} Operation */
/** @typedef {{ url: string | URL, headers: Record<string, string>, body: string }} Call */
/** @typedef {(operation: Operation, fields: Record<string, unknown>) => Promise<Call>} Prepare */
/**
 * @typedef {object} LinkOptions
 * @property {typeof fetch} [fetch]
 * @property {number} [silenceMs] A link that says nothing for this long is dead. Heartbeats come every 15 s.
 * @property {number} [backoffMs] The first retry waits up to this long; each later one up to twice the last.
 */

const LONGEST_BACKOFF_MS = 10_000;
// With the default backoff, the tries span 4 to 8 s: enough for a web process to restart.
const COMMAND_TRIES = 6;

export class Link {
  #prepare;
  #fetch;
  #silenceMs;
  #backoffMs;
  #onRefusal;

  /** @param {Prepare} prepare @param {LinkOptions & { onRefusal?: (error: FormationError) => void }} options */
  constructor(
    prepare,
    { fetch = (...request) => globalThis.fetch(...request), silenceMs = 40_000, backoffMs = 250, onRefusal },
  ) {
    this.#prepare = prepare;
    this.#fetch = fetch;
    this.#silenceMs = silenceMs;
    this.#backoffMs = backoffMs;
    this.#onRefusal = onRefusal;
  }

  /**
   * Yields the text of the response as it arrives, after an empty string that says it was accepted.
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<string, void>}
   */
  async *read(operation, fields, signal) {
    const { url, headers, body } = await this.#prepare(operation, fields);
    signal?.throwIfAborted();
    const exchange = new AbortController();
    const hangUp = () => exchange.abort();
    /** @type {<T>(step: Promise<T>) => Promise<T>} Timed step by step, so a slow consumer is not silence. */
    const timed = async (step) => {
      const timer = setTimeout(hangUp, this.#silenceMs);
      try {
        return await step;
      } catch (cause) {
        signal?.throwIfAborted();
        throw unreachable(cause);
      } finally {
        clearTimeout(timer);
      }
    };
    signal?.addEventListener("abort", hangUp);
    try {
      const accept = operation === "stream" ? "text/event-stream" : "application/json";
      const response = await timed(
        this.#fetch.call(undefined, url, {
          method: "POST",
          headers: { "content-type": "application/json", ...headers },
          body,
          redirect: "manual",
          signal: exchange.signal,
        }),
      );
      if (!response.ok || !response.body || !response.headers.get("content-type")?.startsWith(accept)) {
        const refused = refusal(response, await timed(response.text()));
        this.#onRefusal?.(refused);
        throw refused;
      }
      yield "";
      const reader = response.body.getReader();
      const decoder = new TextDecoder();
      for (let chunk; !(chunk = await timed(reader.read())).done;)
        yield decoder.decode(chunk.value, { stream: true });
    } finally {
      signal?.removeEventListener("abort", hangUp);
      hangUp();
    }
  }

  /** @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
  async json(operation, fields, signal) {
    let body = "";
    for await (const text of this.read(operation, fields, signal)) body += text;
    try {
      return JSON.parse(body);
    } catch (cause) {
      throw unreachable(cause); // A body with no declared length was cut short.
    }
  }

  /**
   * `json`, tried again. Every command is idempotent, so one whose answer was lost is safe to repeat.
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
   */
  async call(operation, fields, signal) {
    for (let tries = 1; ; tries++) {
      try {
        return await this.json(operation, fields, signal);
      } catch (error) {
        const again = error instanceof FormationError && error.transient && error.status !== 429;
        if (!again || tries === COMMAND_TRIES) throw error;
        await this.backOff(tries, error.retryAfter, signal);
      }
    }
  }

  /**
   * Waits before another try: as long as the server asked, plus jitter that grows with `failures`.
   * @param {number} failures @param {number | undefined} retryAfter @param {AbortSignal} [signal]
   */
  async backOff(failures, retryAfter, signal) {
    signal?.throwIfAborted();
    const jitter = failures && Math.min(LONGEST_BACKOFF_MS, this.#backoffMs * 2 ** (failures - 1));
    await new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", wake);
        resolve(undefined);
      };
      const timer = setTimeout(wake, (retryAfter ?? 0) * 1000 + (jitter * (1 + Math.random())) / 2);
      signal?.addEventListener("abort", wake);
    });
    signal?.throwIfAborted();
  }
}
