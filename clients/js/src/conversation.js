import { FormationError } from "./errors.js";
import { answers, states, updates } from "./feed.js";
import { randomId, Scope } from "./lifecycle.js";
import { isFinished } from "./state.js";

/** @import { FeedOptions, Update } from "./feed.js" */
/** @import { Failure, Stream } from "./lifecycle.js" */
/** @import { Link, LinkOptions, Operation } from "./link.js" */
/** @import { Answer, State } from "./state.js" */
/** @typedef {{ signal?: AbortSignal }} Abortable */
/** @typedef {LinkOptions & Abortable & { onFailure?: (failure: Failure) => void }} ClientOptions */

// With the default backoff, the tries span 4 to 8 s: enough for a web process to restart.
const COMMAND_TRIES = 6;

/** One reader's view of one conversation. It holds no connection until a stream is read. */
export class Conversation {
  /** @param {Scope} scope @param {Link} link */
  constructor(scope, link) {
    /** Owns the streams started here. */
    this.scope = scope;
    /** Single exchanges with no retry, for proxies. */
    this.link = link;
  }

  /**
   * Sending the same `messageId` again starts no second run.
   * @param {string} text @param {Abortable & { messageId?: string }} [options]
   * @returns {Promise<{ message_id: string, run_id: string, duplicate: boolean }>}
   */
  send(text, { messageId = randomId(), signal } = {}) {
    return this.#call("send", { message_id: messageId, text }, signal);
  }

  /** @param {Abortable & { limit?: number, before?: string }} [options] @returns {Promise<State>} */
  snapshot({ limit, before, signal } = {}) {
    return this.#call("snapshot", { limit, before }, signal);
  }

  /**
   * Stops one run, or with no `runId` every unfinished one.
   * @param {string} [runId] @param {Abortable} [options] @returns {Promise<{ run_id: string, status: string }[]>}
   */
  async stop(runId, { signal } = {}) {
    if (runId !== undefined) return [await this.#call("cancel", { run_id: runId }, signal)];
    const { runs } = await this.snapshot({ limit: 1, signal });
    const stopped = [];
    // Newest first, or a queued run would start as the one before it stops.
    for (const run of runs.toReversed())
      if (!isFinished(run)) stopped.push(...(await this.stop(run.id, { signal })));
    return stopped;
  }

  /**
   * Every event after `after`, in order. A snapshot comes first if there is no `after`, and whenever one is needed.
   * @param {FeedOptions & { after?: number }} [options] @returns {Stream<Update, FormationError>}
   */
  subscribe(options = {}) {
    return this.scope.stream(({ signal }) => updates(this.link, { ...options, signal }), options);
  }

  /** The conversation's state, now and after each change. @param {FeedOptions} [options] @returns {Stream<State, FormationError>} */
  watch(options = {}) {
    return this.scope.stream(({ signal }) => states(this.link, { ...options, signal }), options);
  }

  /**
   * One run and its reply so far, until the run has finished.
   * @param {string} runId @param {Omit<FeedOptions, "limit">} [options] @returns {Stream<Answer, FormationError>}
   */
  follow(runId, options = {}) {
    return this.scope.stream(({ signal }) => answers(this.link, runId, { ...options, signal }), options);
  }

  /**
   * Waits for a run's final text. Rejects with the code `run_failed` or `run_cancelled` if there is none.
   * @param {string} runId @param {Abortable} [options] @returns {Promise<string>}
   */
  async reply(runId, { signal } = {}) {
    for await (const outcome of this.follow(runId, { signal })) {
      if (outcome.kind === "expectedError") throw outcome.error;
      if (outcome.kind === "unexpectedFailure") throw outcome.failure.cause;
      if (outcome.kind === "cancelled") break;
      const { run, text } = outcome.value;
      if (run.status === "completed") return text;
      if (run.status === "cancelled")
        throw new FormationError("run_cancelled", "The run was stopped.", { status: 409 });
      if (run.status === "failed") {
        throw new FormationError("run_failed", `The run failed: ${run.error?.code}.`, { status: 409 });
      }
    }
    signal?.throwIfAborted();
    throw new DOMException("The client or scope was closed before the run finished.", "AbortError");
  }

  /** Every command is idempotent, so one whose answer was lost is safe to repeat.
   * @param {Operation} operation @param {Record<string, unknown>} fields @param {AbortSignal} [signal] */
  async #call(operation, fields, signal) {
    for (let tries = 1; ; tries++) {
      try {
        return await this.link.json(operation, fields, signal);
      } catch (error) {
        const again = error instanceof FormationError && error.transient && error.status !== 429;
        if (!again || tries === COMMAND_TRIES) throw error;
        await this.link.backOff(tries, error.retryAfter, signal);
      }
    }
  }
}

/** A scope in which conversations can be opened. @template Address */
export class ClientScope extends Scope {
  #connect;

  /** @param {(address: Address) => Link} connect @param {ConstructorParameters<typeof Scope>[0]} options */
  constructor(connect, options) {
    super(options);
    this.#connect = connect;
  }

  /** @param {Address} address */
  conversation(address) {
    return new Conversation(this, this.#connect(address));
  }

  /** Closing the new scope closes its streams and no others. @param {Abortable} [options] @returns {ClientScope<Address>} */
  scope({ signal } = {}) {
    return new ClientScope(this.#connect, { parent: this, signal });
  }
}
