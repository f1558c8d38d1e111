// What a request of `useChat` asks for: a question, an edit, another answer, decisions, or to resume.
import { asId } from "./arguments.js";
import { FormationError } from "./errors.js";
import { RECENT_MESSAGES } from "./feed.js";
import { invalid } from "./serving.js";
import { filesOf, isFinished, replyId, sentId, textOf } from "./state.js";
import { attachmentsOf } from "./ui-files.js";
import { isUnderWay, nextVersion, pageId } from "./ui-messages.js";
import { answerIn, isDecided, SIGN_IN } from "./ui-tools.js";

/** @import { Conversation, SendOptions } from "./conversation.js" */
/** @import { PageMessage } from "./ui-messages.js" */
/** @import { Plan } from "./ui-response.js" */
/** @typedef {Pick<SendOptions, "context" | "clientTools" | "ifBusy">} Sending */

const removed = () =>
  new FormationError("message_conflict", "That message was removed. Reload the chat.", { status: 409 });

/** A handler for `catch` that lets only these refusals pass. @param {string[]} codes */
const ignoring =
  (...codes) =>
  (/** @type {unknown} */ error) => {
    if (!(error instanceof FormationError) || !codes.includes(error.code)) throw error;
    return undefined;
  };

/**
 * @param {Conversation} chat @param {Record<string, any>} body @param {() => Promise<Sending>} sending
 * @param {number} [maxFileBytes] Nothing if the app takes no uploads.
 * @returns {Promise<Plan>}
 */
export async function submit(chat, { messages, messageId, trigger }, sending, maxFileBytes) {
  if (!Array.isArray(messages)) throw invalid("messages must end with a user message.");
  // A bare `regenerate()` drops only the last message, which may be a posted one that follows the answer.
  const isBare = trigger === "regenerate-message" && messageId == null;
  const at = isBare ? messages.findLastIndex((each) => each?.role === "user") : messages.length - 1;
  /** @type {PageMessage | undefined} */
  const last = messages[at];
  if (!last || !Array.isArray(last.parts)) throw invalid("messages must end with a user message.");
  /** @type {PageMessage[]} */
  const underWay = messages.filter(
    (/** @type {any} */ each) => Array.isArray(each?.parts) && isUnderWay(each),
  );
  const others = underWay.map(({ metadata }) => metadata.runId);
  const decided = underWay.flatMap(({ parts }) => parts).filter(isDecided);
  /** @type {Map<string, string>} */
  const refusals = new Map();
  // Before any message, which would deny them. If another tab answered first, the response shows how.
  for (const part of decided)
    await pass(chat, part, refusals).catch((error) => {
      // Nothing would ever settle the part, and useChat would send it again without end.
      if (error.code === "not_found" && last.role !== "user") throw removed();
      ignoring("already_decided", "not_found")(error);
    });
  if (last.role === "user") {
    const again =
      trigger === "regenerate-message" ? "regenerate" : messageId === last.id ? "edit" : undefined;
    const question = await questionOf(chat, last, maxFileBytes);
    const runId = await ask(chat, question, again, await sending());
    const ids = messages.map((each) => each?.id);
    return {
      streamed: runId ? [runId] : [],
      others,
      refusals,
      asked: { id: question.id, pageIds: ids.slice(0, at + 1), gone: ids.slice(at + 1) },
    };
  }
  const continued = underWay.find(({ id }) => id === (messageId ?? last.id));
  if (!decided.length)
    throw invalid("messages must end with a user message, or hold a tool's approval or output.");
  return { streamed: continued ? [continued.metadata.runId] : [], others, refusals, parts: continued?.parts };
}

/**
 * Passes on the answer in a tool part. One that Formation cannot take must not come back with every later request.
 * @param {Conversation} chat @param {any} part @param {Map<string, string>} refusals
 */
async function pass(chat, part, refusals) {
  const inputId = part.approval?.id ?? part.toolCallId;
  try {
    await chat.respond(inputId, answerIn(part));
  } catch (error) {
    if (!(error instanceof FormationError) || ![400, 413].includes(error.status) || part.approval)
      throw error;
    if (part.toolName === SIGN_IN) refusals.set(inputId, error.message);
    else await chat.respond(inputId, { error: `The page's answer was refused. ${error.message}` });
  }
}

/** @param {Conversation} chat @param {PageMessage} message @param {number | undefined} maxFileBytes */
async function questionOf(chat, { id, parts }, maxFileBytes) {
  const [texts, files] = ["text", "file"].map((type) => parts.filter((part) => part?.type === type));
  if (texts.length + files.length < parts.length) throw invalid("A message can hold only text and files.");
  const text = texts.map((part) => part.text).join("\n");
  return { id: asId(id), text, attachments: await attachmentsOf(chat, files, maxFileBytes) };
}

/**
 * Sends a user's message, and returns the id of the run that answers it, or null if none does.
 * @param {Conversation} chat @param {{ id: string, text: string, attachments: string[] }} question
 * @param {"edit" | "regenerate" | undefined} again @param {Sending} sending
 */
async function ask(chat, { id, text, attachments }, again, sending) {
  const send = (/** @type {SendOptions} */ options) => chat.send(text, { attachments, ...options });
  const sent = await send({ messageId: id, ...sending }).catch(ignoring("message_conflict"));
  if (sent && !(sent.duplicate && again)) return sent.run_id;

  const { runs, messages } = await chat.snapshot();
  const stored = messages.findLast(
    (message) => message.actor.kind === "user" && (sentId(message.id) === id || pageId(message.id) === id),
  );
  if (!stored) throw removed();
  const run = runs.findLast(({ messageId }) => messageId === stored.id);
  const storedFiles = filesOf(stored).map((file) => file.attachmentId);
  const unchanged = Boolean(sent) || (text === textOf(stored) && attachments.join() === storedFiles.join());
  // `regenerate()` is also how a page retries after it has lost a response.
  const stands = unchanged && (run ? again !== "regenerate" || !isFinished(run) : !again);
  const losesNothing = stands && (!run || run === runs.at(-1));
  if (losesNothing && run?.status !== "waiting_input") return run?.id ?? null;

  const rewrite = {
    messageId: nextVersion(stored.id),
    replaces: sentId(stored.id),
    context: sending.context,
    clientTools: sending.clientTools,
  };
  // The page has already dropped what follows, so it must hear if the model keeps that.
  const replacement = await send(rewrite).catch(losesNothing ? ignoring("capability_disabled") : ignoring());
  return replacement?.run_id ?? run?.id ?? null;
}

/**
 * The runs to replay for a page that lacks nothing up to the answer `after`.
 * @param {Conversation} chat @param {string | null} after @returns {Promise<string[]>}
 */
export async function toResume(chat, after) {
  const { runs, hasMore } = await chat.snapshot({ limit: RECENT_MESSAGES });
  const seen = runs.findIndex((run) => replyId(run) === after);
  if (seen >= 0 || (after === "" && !hasMore)) return runs.slice(seen + 1).map(({ id }) => id);
  // With no word from the page, a finished run is replayed too: it may have ended since the page loaded its history.
  return runs.slice(runs.findIndex((run) => !isFinished(run))).map(({ id }) => id);
}
