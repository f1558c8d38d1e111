// One HTTP request at a time, with a limit on silence.
import { refuseOthers } from "./arguments.js";
import { FormationError, refusal, unreachable } from "./errors.js";
import { pause } from "./lifecycle.js";

/**
 * @typedef {"send" | "snapshot" | "stream" | "cancel" | "list" | "rename" | "erase" | "respond" | "rate"
 *   | "upload" | "read_file" | "post" | "pause" | "put_credential" | "delete_credential"} Operation
 */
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
// fetch says nothing while it sends, so a request gets time for its body at 256 kbit/s.
const SLOWEST_BYTES_PER_MS = 32;

/** A link is made for each conversation, but a client refuses its options at once. @param {LinkOptions} options */
export const checkLinkOptions = ({ fetch, silenceMs, backoffMs, ...others }) => refuseOthers(others);

export class Link {
  #prepare;
  #fetch;
  #silenceMs;
  #backoffMs;
  #onRefusal;

  /** @param {Prepare} prepare @param {LinkOptions & { onRefusal?: (error: FormationError) => void, proxyUrl?: string | URL, actorId?: string }} options */
  constructor(
    prepare,
    {
      fetch = (...request) => globalThis.fetch(...request),
      silenceMs = 40_000,
      backoffMs = 250,
      onRefusal,
      proxyUrl,
      actorId,
    },
  ) {
    this.#prepare = prepare;
    this.#fetch = fetch;
    this.#silenceMs = silenceMs;
    this.#backoffMs = backoffMs;
    this.#onRefusal = onRefusal;
    /** Only a `BrowserClient`'s link has one. */
    this.proxyUrl = proxyUrl;
    /** Only a backend's link has one. */
    this.actorId = actorId;
  }

  /**
   * Yields the text of the response as it arrives, after an empty string that says it was accepted.
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<string, void>}
   */
  async *read(operation, fields, signal) {
    const decoder = new TextDecoder();
    for await (const { bytes } of this.#request(operation, fields, signal))
      yield decoder.decode(bytes, { stream: true });
  }

  /** @param {string} attachmentId @param {AbortSignal} [signal] */
  async file(attachmentId, signal) {
    const chunks = [];
    for await (const chunk of this.#request("read_file", { attachment_id: attachmentId }, signal))
      chunks.push(chunk);
    const { headers } = chunks[0];
    const type = headers.get("content-type") ?? "";
    return {
      headers,
      blob: new Blob(
        chunks.map(({ bytes }) => bytes),
        { type },
      ),
    };
  }

  /**
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<{ headers: Headers, bytes: Uint8Array<ArrayBuffer> }, void>} The first has no bytes.
   */
  async *#request(operation, fields, signal) {
    const { url, headers, body } = await this.#prepare(operation, fields);
    signal?.throwIfAborted();
    const request = new AbortController();
    const hangUp = () => request.abort();
    /** @type {<T>(step: Promise<T>, extraMs?: number) => Promise<T>} Timed step by step, so a slow consumer is not silence. */
    const timed = async (step, extraMs = 0) => {
      const timer = setTimeout(hangUp, this.#silenceMs + extraMs);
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
      const response = await timed(
        this.#fetch.call(undefined, url, {
          method: "POST",
          headers: { "content-type": "application/json", ...headers },
          body,
          redirect: "manual",
          signal: request.signal,
        }),
        body.length / SLOWEST_BYTES_PER_MS,
      );
      if (!response.ok || !response.body || !isAnswerTo(operation, response)) {
        const refused = refusal(response, await timed(response.text()));
        this.#onRefusal?.(refused);
        throw refused;
      }
      yield { headers: response.headers, bytes: new Uint8Array() };
      const reader = response.body.getReader();
      for (let chunk; !(chunk = await timed(reader.read())).done;)
        yield { headers: response.headers, bytes: chunk.value };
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

  /** @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
  call(operation, fields, signal) {
    return this.retrying(() => this.json(operation, fields, signal), signal);
  }

  /**
   * Every command is idempotent, so one whose answer was lost is safe to repeat.
   * @template T @param {() => Promise<T>} attempt @param {AbortSignal} [signal]
   */
  async retrying(attempt, signal) {
    for (let tries = 1; ; tries++) {
      try {
        return await attempt();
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
    const jitter = failures && Math.min(LONGEST_BACKOFF_MS, this.#backoffMs * 2 ** (failures - 1));
    await pause((retryAfter ?? 0) * 1000 + (jitter * (1 + Math.random())) / 2, signal);
    signal?.throwIfAborted();
  }
}

/** As opposed to some other page, such as a login form. @param {Operation} operation @param {Response} response */
function isAnswerTo(operation, { headers }) {
  if (operation === "read_file") return headers.get("content-disposition")?.startsWith("attachment");
  const expected = operation === "stream" ? "text/event-stream" : "application/json";
  return headers.get("content-type")?.startsWith(expected);
}
