// One response to `useChat`: which answers it carries, and when it ends.
import { RECENT_MESSAGES, states } from "./feed.js";
import { success } from "./lifecycle.js";
import { eventStream } from "./serving.js";
import { answerOf, exchangesOf, filesOf, isFinished, replyId, sentId } from "./state.js";
import { ChunkWriter, lastChunk } from "./ui-chunks.js";
import {
  assistantMessage,
  awaitsReader,
  isUnderWay,
  messagesOf,
  MISSED,
  ORDER,
  pageId,
  UPDATE,
  writtenMessage,
} from "./ui-messages.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Link } from "./link.js" */
/** @import { Answer, Run, State } from "./state.js" */
/** @import { Chunk } from "./ui-chunks.js" */
/** @import { Drafts, PageMessage } from "./ui-messages.js" */
/**
 * @typedef {object} Plan
 * @property {string[]} streamed Runs whose answers stream, one after another. Only a resumed response can have several.
 *   A message that is sent while paused has none.
 * @property {string[]} [others] Other runs that the page shows unfinished. They are sent whole when their status changes.
 * @property {PageMessage["parts"]} [parts] What the page already has of the first streamed answer.
 * @property {Map<string, string>} [refusals] Why a code was not taken, by the sign-in's id.
 * @property {Asked} [asked]
 */
/**
 * @typedef {object} Asked
 * @property {string} id The page's id of the question that it sent.
 * @property {string[]} pageIds The ids of its messages up to that one.
 * @property {string[]} gone The ids of those after it.
 */

const HEARTBEAT_MS = 15_000;

/** @param {unknown} chunk */
const frame = (chunk) => `data: ${JSON.stringify(chunk)}\n\n`;
/** @param {string} errorText */
const errorFrame = (errorText) => frame({ type: "error", errorText });
/** @param {unknown} message @returns {Chunk} */
const update = (message) => ({ type: UPDATE, data: message, transient: true });

/**
 * @param {Request} request @param {Conversation} chat @param {Plan} plan
 * @param {{ drafts: Drafts, chatUrl: string, authorized?: () => unknown }} options
 */
export function respond(request, { scope, link }, plan, { drafts, chatUrl, authorized }) {
  const writer = new ResponseWriter(plan, drafts, chatUrl);
  const stream = scope.stream(async function* ({ signal }) {
    for await (const outcome of statesWith(link, [...plan.streamed, ...(plan.others ?? [])], signal)) {
      if (outcome.kind === "expectedError") return yield success(errorFrame(outcome.error.message));
      if (outcome.kind !== "success") return yield outcome;
      const frames = Array.from(writer.write(outcome.value), frame).join("");
      if (writer.done) return yield success(`${frames}data: [DONE]\n\n`);
      if (frames) yield success(frames);
    }
  }, request);
  return eventStream(stream, {
    headers: { "x-vercel-ai-ui-message-stream": "v1" },
    // `useChat` would take a bare end of the body for a finished answer.
    interrupted: errorFrame("The answer was interrupted. Reload to resume it."),
    heartbeatMs: HEARTBEAT_MS,
    authorized,
    revoked: errorFrame("Log in first."),
  });
}

/** States that reach back to each of these runs. @param {Link} link @param {string[]} runIds @param {AbortSignal} signal */
async function* statesWith(link, runIds, signal) {
  for await (const outcome of states(link, { signal, limit: RECENT_MESSAGES })) {
    if (
      outcome.kind === "success" &&
      outcome.value.hasMore &&
      !runIds.every((id) => holds(outcome.value, id))
    )
      break;
    yield outcome;
    if (outcome.kind !== "success") return;
  }
  yield* states(link, { signal });
}

/** @param {State} state @param {string} runId */
function holds({ runs, messages }, runId) {
  const run = runs.findLast(({ id }) => id === runId);
  return messages.some(({ id }) => id === run?.messageId);
}

/**
 * `useChat` puts an answer last when its response begins, though another question may have been sent by then.
 * These are the latest runs, which the page may show out of order for that reason.
 * @param {Run[]} runs @param {string[]} pageIds
 */
function unplaced(runs, pageIds) {
  const following = new Map(pageIds.map((id, index) => [id, pageIds[index + 1]]));
  const placed = runs.findLastIndex((run) => following.get(pageId(run.messageId)) === replyId(run));
  if (placed >= 0) return runs.slice(placed + 1);
  // The page may have left its history out of the request.
  return runs.slice(runs.findIndex((run) => !isFinished(run) || following.has(pageId(run.messageId))));
}

class ResponseWriter {
  /** Nothing may follow what was last written. */
  done = false;
  #drafts;
  #chatUrl;
  #asked;
  #refusals;
  #streamed;
  #writer;
  /** @type {Map<string, string>} For each of the other runs, the statuses that were last sent. */
  #others;

  /** @param {Plan} plan @param {Drafts} drafts @param {string} chatUrl */
  constructor({ streamed, others = [], parts, refusals, asked }, drafts, chatUrl) {
    this.#drafts = drafts;
    this.#chatUrl = chatUrl;
    this.#asked = asked;
    this.#refusals = refusals;
    this.#streamed = [...streamed];
    this.#others = new Map(others.filter((id) => !streamed.includes(id)).map((id) => [id, ""]));
    this.#writer = new ChunkWriter(drafts, parts);
  }

  /** @param {State} state @returns {Generator<Chunk>} */
  *write(state) {
    /** @param {string} runId */
    const find = (runId) => {
      const run = state.runs.findLast(({ id }) => id === runId);
      if (!run) return [];
      const answer = answerOf(state, run);
      const inputs = answer.inputs.map((input) => ({ ...input, refusal: this.#refusals?.get(input.id) }));
      return [{ ...answer, inputs }];
    };
    const [answer] = find(this.#streamed[0]);
    if (!answer && this.#streamed.length) {
      this.done = true;
      // The page that edited it away may still be reading this response, and must not show that as a failure.
      if (state.runs.length) return yield { type: "abort", reason: "The message was replaced." };
      return yield { type: "error", errorText: "This reader can see no such run." };
    }
    if (this.#asked) yield* this.#catchUp(state, this.#asked);
    this.#asked = undefined;
    if (answer) yield* this.#writer.write(answer);
    if ((this.done = this.#writer.gaveUp)) return;
    if (this.#streamed.length > 1 && isFinished(answer.run)) {
      this.#streamed.shift();
      this.#writer = new ChunkWriter(this.#drafts);
      return yield* this.write(state);
    }
    const others = [...this.#others.keys()].flatMap(find);
    for (const other of others) yield* this.#update(other);
    const all = answer ? [answer, ...others] : others;
    this.done = all.some(awaitsReader) || all.every(({ run }) => isFinished(run));
    if (this.done) yield answer ? lastChunk(answer.run) : { type: "finish", finishReason: "stop" };
  }

  /** Mends what the page shows up to its question. @param {State} state @param {Asked} asked @returns {Generator<Chunk>} */
  *#catchUp(state, { id, pageIds, gone }) {
    const exchanges = exchangesOf(state);
    const at = exchanges.findLastIndex(
      ({ message }) => message && [sentId(message.id), pageId(message.id)].includes(id),
    );
    const question = exchanges[at]?.message;
    // The files' URLs take the place of their bytes, which the page would otherwise post with every later message.
    if (question && filesOf(question).length)
      yield update({ ...writtenMessage(question, this.#chatUrl), id });
    const posted = [];
    let next = id;
    for (const exchange of exchanges.slice(0, Math.max(at, 0)).reverse()) {
      const [message] = messagesOf(exchange, { drafts: this.#drafts, chatUrl: this.#chatUrl });
      if (pageIds.includes(message.id)) next = message.id;
      else if (!exchange.message || !exchange.answer) {
        posted.unshift([message, next]);
        if (exchange.answer && isUnderWay(message)) this.#others.set(exchange.answer.run.id, "");
      }
    }
    const replaced = gone.filter((each) => !state.runs.some((run) => replyId(run) === each));
    if (posted.length || replaced.length)
      yield { type: MISSED, data: { gone: replaced, posted }, transient: true };
    yield* this.#order(unplaced(state.runs, pageIds), pageIds);
  }

  /** @param {Run[]} runs @param {string[]} pageIds @returns {Generator<Chunk>} */
  *#order(runs, pageIds) {
    if (runs.length < 2) return;
    yield { type: ORDER, data: runs.map((run) => [pageId(run.messageId), replyId(run)]), transient: true };
    for (const { id, messageId } of runs)
      if (id !== this.#streamed[0] && pageIds.includes(pageId(messageId))) this.#others.set(id, "");
  }

  /** @param {Answer} answer @returns {Generator<Chunk>} */
  *#update(answer) {
    const statuses = [answer.run, ...answer.inputs].map(({ status }) => status).join();
    if (statuses === this.#others.get(answer.run.id)) return;
    this.#others.set(answer.run.id, statuses);
    yield update(assistantMessage(answer, this.#drafts));
  }
}
