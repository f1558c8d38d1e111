// A browser allows six connections to a host over HTTP/1.1, and a page in its back/forward cache keeps those that
// it has open. So only a page that is on screen holds a stream. A hidden one looks in now and then to catch up.
import { pause } from "./lifecycle.js";
import { Link } from "./link.js";

/** @import { LinkOptions, Operation, Prepare } from "./link.js" */

const CATCH_UP_MS = 1000;

export class PageLink extends Link {
  #hiddenPollMs;
  #nextPollAt = 0;
  #left = false;

  /** @param {Prepare} prepare @param {LinkOptions & { hiddenPollMs?: number, proxyUrl?: string | URL }} options */
  constructor(prepare, { hiddenPollMs = 10_000, ...options }) {
    super(prepare, options);
    this.#hiddenPollMs = hiddenPollMs;
  }

  /**
   * A stream that the page gives up just ends, as when the server closes it, and its reader opens the next.
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal]
   * @returns {AsyncGenerator<string, void>}
   */
  async *read(operation, fields, signal) {
    if (operation !== "stream") return yield* super.read(operation, fields, signal);
    // A page that is being left may not count as hidden yet.
    if (document.hidden || this.#left) await untilShown(this.#nextPollAt - performance.now(), signal);
    signal?.throwIfAborted();
    const held = new AbortController();
    const giveUp = () => {
      this.#nextPollAt = performance.now() + this.#hiddenPollMs;
      held.abort();
    };
    /** @type {ReturnType<typeof setTimeout> | undefined} */
    let timer;
    const giveUpSoonIfHidden = () => {
      clearTimeout(timer);
      if (document.hidden) timer = setTimeout(giveUp, CATCH_UP_MS);
    };
    signal?.addEventListener("abort", () => held.abort(), { signal: held.signal });
    const leave = () => {
      this.#left = true;
      addEventListener("pageshow", () => (this.#left = false), { once: true });
      giveUp();
    };
    addEventListener("pagehide", leave, { signal: held.signal });
    try {
      const chunks = super.read(operation, fields, held.signal);
      // Timed from the response, so that a slow link still catches up.
      await chunks.next();
      document.addEventListener("visibilitychange", giveUpSoonIfHidden, { signal: held.signal });
      giveUpSoonIfHidden();
      yield "";
      yield* chunks;
    } catch (error) {
      if (!held.signal.aborted || signal?.aborted) throw error;
    } finally {
      clearTimeout(timer);
      held.abort();
    }
  }
}

/** Waits until the page is shown, `ms` have passed or `signal` aborts. @param {number} ms @param {AbortSignal} [signal] */
async function untilShown(ms, signal) {
  if (signal?.aborted) return;
  const waiting = new AbortController();
  const wake = () => waiting.abort();
  const options = { signal: waiting.signal };
  document.addEventListener("visibilitychange", () => document.hidden || wake(), options);
  addEventListener("pageshow", wake, options);
  signal?.addEventListener("abort", wake, options);
  await pause(ms, waiting.signal);
  waiting.abort();
}
