// The reconnect loop, and the two views built on it. Each is a source for `Scope.stream`.
import { FormationError } from "./errors.js";
import { expectedError, success } from "./lifecycle.js";
import { frames } from "./sse.js";
import { answerOf, isFinished, OutOfStep, reduce } from "./state.js";

/** @import { Outcome } from "./lifecycle.js" */
/** @import { Link } from "./link.js" */
/** @import { Answer, FeedEvent, State } from "./state.js" */
/** @typedef {{ type: "snapshot", snapshot: State } | { type: "event", event: FeedEvent }} Update */
/**
 * @typedef {object} FeedOptions
 * @property {AbortSignal} [signal]
 * @property {number} [limit] Start from about this many of the newest messages.
 * @property {(status: "live" | "reconnecting") => void} [onStatus] A routine reconnect says only `live` again.
 */

// A subscription that lasted this long was working, even if nothing happened in it.
const HEALTHY_MS = 1000;
export const RECENT_MESSAGES = 20;
const NO_FEED =
  "This conversation has no feed for this actor. It is shared, and its replies come by webhook, " +
  "or it is not theirs to read.";

/**
 * @param {Link} link @param {FeedOptions & { after?: number }} options
 * @returns {AsyncGenerator<Outcome<Update, FormationError>>}
 */
export async function* updates(link, { after: cursor, limit, signal, onStatus }) {
  for (let failures = 0; ; failures++) {
    let retryAfter;
    let openedAt = Infinity;
    try {
      if (cursor === undefined) {
        const snapshot = await liveWindow(link, limit, signal);
        cursor = snapshot.sequence;
        yield success({ type: "snapshot", snapshot });
      }
      const chunks = link.read("stream", { after_sequence: cursor }, signal);
      await chunks.next();
      openedAt = performance.now();
      try {
        onStatus?.("live");
        for await (const frame of frames(chunks)) {
          if (frame.event === "resnapshot") throw new OutOfStep();
          if (frame.event !== "formation.event") continue;
          /** @type {FeedEvent} */
          const event = JSON.parse(frame.data);
          if (event.sequence <= cursor) continue;
          if (event.sequence !== cursor + 1) throw new OutOfStep();
          cursor = event.sequence;
          failures = 0;
          yield success({ type: "event", event });
        }
      } finally {
        await chunks.return();
      }
    } catch (error) {
      if (error instanceof OutOfStep) cursor = undefined;
      else if (!(error instanceof FormationError)) throw error;
      else if (error.status === 410) cursor = undefined;
      else if (!error.transient) return yield expectedError(error);
      else {
        retryAfter = error.retryAfter;
        onStatus?.("reconnecting");
      }
    }
    if (performance.now() - openedAt >= HEALTHY_MS) failures = 0;
    await link.backOff(failures, retryAfter, signal);
  }
}

/**
 * A snapshot that reaches back to every unanswered message, so that no later event lands outside it.
 * @param {Link} link @param {number | undefined} limit @param {AbortSignal} [signal] @returns {Promise<State>}
 */
async function liveWindow(link, limit, signal) {
  /** @type {State} */
  const snapshot = await link.json("snapshot", { limit }, signal);
  if (!limit || !snapshot.hasMore) return snapshot;
  const shown = new Set(snapshot.messages.map(({ id }) => id));
  // Runs are in the order of their messages, so an earlier run's will do for one that the feed lacks.
  const first = snapshot.runs.find((run) => !isFinished(run) || shown.has(run.messageId));
  return !first || shown.has(first.messageId) ? snapshot : liveWindow(link, limit * 2, signal);
}

/** @param {Link} link @param {FeedOptions} options @returns {AsyncGenerator<Outcome<State, FormationError>>} */
export async function* states(link, options) {
  for (let failures = 0; ; failures++) {
    /** @type {State | undefined} */
    let state;
    try {
      for await (const outcome of updates(link, options)) {
        if (outcome.kind !== "success") return yield outcome;
        const update = outcome.value;
        state =
          update.type === "snapshot" ? update.snapshot : reduce(/** @type {State} */ (state), update.event);
        yield success(state);
      }
    } catch (error) {
      if (!(error instanceof OutOfStep)) throw error;
    }
    await link.backOff(failures, undefined, options.signal);
  }
}

/**
 * Ends by itself only after it has yielded the run in a finished state.
 * @param {Link} link @param {string | null} runId @param {Omit<FeedOptions, "limit">} options
 * @returns {AsyncGenerator<Outcome<Answer, FormationError>>}
 */
export async function* answers(link, runId, options) {
  if (runId === null) {
    const why = "There is no run, because the conversation is paused. A person answers this message.";
    return yield expectedError(new FormationError("conversation_paused", why, { status: 409 }));
  }
  /** @type {Answer | undefined} */
  let last;
  let isEmpty = false;
  for (const limit of [RECENT_MESSAGES, undefined]) {
    for await (const outcome of states(link, { ...options, limit })) {
      if (outcome.kind !== "success") return yield outcome;
      const run = outcome.value.runs.findLast(({ id }) => id === runId);
      isEmpty = !outcome.value.sequence;
      if (!run) break;
      const answer = answerOf(outcome.value, run);
      if (isFinished(run) && !answer.message && outcome.value.hasMore) break;
      if (!last || !isSame(answer, last)) yield success((last = answer));
      if (isFinished(run)) return;
    }
  }
  const refused = isEmpty ? await refusalOfFeed(link, options.signal) : undefined;
  yield expectedError(
    refused ?? new FormationError("run_not_found", "This reader can see no such run.", { status: 404 }),
  );
}

/**
 * A conversation with no feed has the same snapshot as an empty one. Only subscribing tells them apart.
 * @param {Link} link @param {AbortSignal} [signal] @returns {Promise<FormationError | undefined>}
 */
async function refusalOfFeed(link, signal) {
  try {
    await link.retrying(async () => {
      for await (const _ of link.read("stream", { after_sequence: 0 }, signal)) break;
    }, signal);
  } catch (error) {
    if (!(error instanceof FormationError)) throw error;
    if (error.code === "feed_unavailable")
      return new FormationError(error.code, NO_FEED, { status: error.status });
    if (error.status !== 410) return error;
  }
}

/** @template T @param {T[]} these @param {T[]} those */
const sameItems = (these, those) =>
  these.length === those.length && these.every((item, i) => item === those[i]);

/** @param {Answer} one @param {Answer} other */
const isSame = (one, other) =>
  one.run === other.run &&
  one.message === other.message &&
  one.progress.length === other.progress.length &&
  sameItems(one.inputs, other.inputs);
