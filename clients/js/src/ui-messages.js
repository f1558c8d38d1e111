// A conversation as the AI SDK's messages, and what a page needs to keep its own copy of them true.
import { fileUrl } from "./files.js";
import { cardOf, exchangesOf, filesOf, isFinished, replyId, sentId, sourcesOf, textOf } from "./state.js";
import { hasUnsentOutput, isDecided, toolPart } from "./ui-tools.js";

/** @import { Answer, Exchange, Message, Run, State } from "./state.js" */
/** @import { ToolPart } from "./ui-tools.js" */
/**
 * What to do about text that may yet be replaced. `replace` needs AI SDK 7. `resume` ends the response with the
 * error `REWRITTEN`, and the page resumes. `hold` sends no text until the run has finished.
 * @typedef {"replace" | "resume" | "hold"} Drafts
 */
/** @typedef {{ drafts?: Drafts, chatUrl?: string }} View `chatUrl` is `{api}/{id}`, for files. */
/**
 * An answer has its run's id and status. A message that was posted has its `author` instead.
 * @typedef {{ runId?: string, status?: Run["status"], error?: string, reason?: string, rating?: "up" | "down",
 *   author?: { kind: "agent" | "staff", name: string } }} Metadata
 */
/**
 * @typedef {{ type: "data-progress", id: string, data: { text: string } }
 *   | { type: "data-card", id: string, data: { type: string, text: string, data: any } }} NoticePart
 */
/**
 * @typedef {{ type: "text", text: string, state?: "streaming" | "done" }
 *   | { type: "file", filename: string, mediaType: string, url: string }
 *   | { type: "source-url", sourceId: string, url: string, title: string, providerMetadata: { formation: { cited: boolean } } }
 *   | NoticePart | ToolPart} UIPart
 */
/** @typedef {{ id: string, role: "user" | "assistant", parts: UIPart[], metadata?: Metadata }} UIMessage */
/** @typedef {{ id: string, role: string, parts: any[], metadata?: any }} PageMessage A message as `useChat` holds it. */

export const REWRITTEN = "The answer is being rewritten.";
/** The transient part that carries a message other than the one that is streaming. */
export const UPDATE = "data-formation-message";
/** The transient part that orders overlapping exchanges, each given as the ids of a question and its answer. */
export const ORDER = "data-formation-order";
/** The transient part that names messages that are gone, and brings posted ones, each with the id that it precedes. */
export const MISSED = "data-formation-missed";

// `useChat` keeps a message's id through an edit, and Formation needs a new one. So it is sent as `<id>~v2`, and so on.
const VERSION = /~v(\d+)$/;
/** The id that the page knows a question by. @param {string} feedId */
export const pageId = (feedId) => sentId(feedId).replace(VERSION, "");
/** The id to send a question's replacement with. @param {string} feedId */
export const nextVersion = (feedId) => `${pageId(feedId)}~v${Number(VERSION.exec(feedId)?.[1] ?? 1) + 1}`;

/** @param {Answer} answer @returns {Metadata} */
export const metadataOf = ({ run, message }) => ({
  runId: run.id,
  status: run.status,
  error: run.error?.code,
  reason: run.error?.reason,
  rating: message?.rating,
});

/**
 * Progress and cards, the oldest first. A card's own type stays inside, where no tool can pass it off as another part's.
 * @param {Answer} answer @returns {NoticePart[]}
 */
export const noticeParts = ({ progress, cards }) =>
  [...progress, ...cards]
    .sort((one, other) => Date.parse(one.createdAt) - Date.parse(other.createdAt))
    .map((message) => {
      const [id, text, card] = [message.id, textOf(message), cardOf(message)];
      if (!card) return { type: "data-progress", id, data: { text } };
      return { type: "data-card", id, data: { type: card.type, text, data: card.data } };
    });

/** @param {Answer} answer @returns {UIPart[]} */
export const sourceParts = ({ message }) =>
  sourcesOf(message).map(({ id, url, title, cited }) => ({
    type: "source-url",
    sourceId: id,
    url,
    title,
    providerMetadata: { formation: { cited } },
  }));

/** @param {Answer} answer */
export const awaitsReader = ({ run, inputs }) =>
  run.status === "waiting_input" && inputs.some(({ status }) => status === "pending");

/** @param {Answer} answer @param {Drafts} [drafts] */
export const shownText = (answer, drafts) =>
  isFinished(answer.run) || (drafts !== "hold" && !awaitsReader(answer)) ? answer.text : "";

/** @param {Answer} answer @param {Drafts} [drafts] @returns {UIMessage} */
export function assistantMessage(answer, drafts) {
  /** @type {UIPart[]} */
  const parts = [...noticeParts(answer), ...answer.inputs.map(toolPart)];
  const text = shownText(answer, drafts);
  if (text) parts.push({ type: "text", text, state: isFinished(answer.run) ? "done" : "streaming" });
  if (isFinished(answer.run)) parts.push(...sourceParts(answer));
  return { id: replyId(answer.run), role: "assistant", parts, metadata: metadataOf(answer) };
}

/**
 * A message that no run wrote. The files come first, where `useChat` puts them.
 * @param {Message} message @param {string} chatUrl @returns {UIMessage}
 */
export function writtenMessage(message, chatUrl) {
  /** @type {UIPart[]} */
  const parts = filesOf(message).map(({ name, mediaType, attachmentId }) => ({
    type: "file",
    filename: name,
    mediaType,
    url: fileUrl(chatUrl, attachmentId),
  }));
  if (textOf(message)) parts.push({ type: "text", text: textOf(message) });
  const { kind, name } = message.actor;
  if (kind === "user") return { id: pageId(message.id), role: "user", parts };
  return { id: message.id, role: "assistant", parts, metadata: { author: { kind, name } } };
}

/** @param {Exchange} exchange @param {View} view @returns {UIMessage[]} */
export const messagesOf = ({ message, answer }, { drafts, chatUrl = "" }) => [
  ...(message ? [writtenMessage(message, chatUrl)] : []),
  ...(answer ? [assistantMessage(answer, drafts)] : []),
];

/**
 * Each message, followed by one assistant message with its run's progress, cards, inputs and reply, if it has a run.
 * @param {State} state @param {View} [view] @returns {UIMessage[]}
 */
export const uiMessages = (state, view = {}) => exchangesOf(state).flatMap((each) => messagesOf(each, view));

/**
 * For a page that watches its conversation: the state's messages, but for what only the page knows yet.
 * @template {PageMessage} M @param {M[]} messages @param {State} state @param {View} [view] @returns {M[]}
 */
export function withState(messages, state, view) {
  const own = new Map(messages.map((message) => [message.id, message]));
  const stored = uiMessages(state, view).map((message) => {
    const shown = own.get(message.id);
    own.delete(message.id);
    const isAhead = shown && isUnderWay(message) && (hasEnded(shown) || shown.parts.some(isDecided));
    return isAhead ? shown : /** @type {M} */ (message);
  });
  const unsent = messages.slice(-1).filter(({ id, role }) => role === "user" && own.has(id));
  return [...stored, ...unsent];
}

/** @param {PageMessage} message */
const hasEnded = ({ metadata }) => Boolean(metadata) && isFinished(metadata);

/** Whether the page shows an answer that has not finished. @param {PageMessage} message */
export const isUnderWay = ({ metadata }) => Boolean(metadata?.runId) && !isFinished(metadata);

/**
 * The id of the last answer up to which the page lacks nothing, or "". Resuming after it replays only the rest.
 * @param {PageMessage[]} messages
 */
export function resumeAfter(messages) {
  const first = messages.findIndex(isUnderWay);
  return (
    messages
      .slice(0, first < 0 ? undefined : first)
      .findLast(({ role, metadata }) => role === "assistant" && !metadata?.author)?.id ?? ""
  );
}

/**
 * For `onData`: the messages, with what an `UPDATE`, `ORDER` or `MISSED` part says about them.
 * @template {PageMessage} M @param {M[]} messages @param {{ type: string, data?: any }} part @returns {M[]}
 */
export function withUpdate(messages, { type, data }) {
  if (type === ORDER) return inOrder(messages, data);
  if (type === MISSED) return withMissed(messages, data);
  return type === UPDATE ? messages.map((message) => (message.id === data.id ? data : message)) : messages;
}

/** @template {PageMessage} M @param {M[]} messages @param {{ gone: string[], posted: [M, string][] }} missed */
function withMissed(messages, { gone, posted }) {
  const lacking = posted.filter(([message]) => !messages.some(({ id }) => id === message.id));
  return messages
    .filter(({ id }) => !gone.includes(id))
    .flatMap((shown) => [
      ...lacking.filter(([, next]) => next === shown.id).map(([message]) => message),
      shown,
    ]);
}

/**
 * An answer whose response has not begun gets an empty message, which `useChat` then finds by its id.
 * @template {PageMessage} M @param {M[]} messages @param {[string, string][]} exchanges @returns {M[]}
 */
function inOrder(messages, exchanges) {
  const byId = new Map(messages.map((message) => [message.id, message]));
  const ordered = exchanges
    .filter(([question]) => byId.has(question))
    .flat()
    .map((id) => byId.get(id) ?? /** @type {any} */ ({ id, role: "assistant", parts: [] }));
  const first = messages.findIndex((message) => ordered.includes(message));
  if (first < 0) return messages;
  const later = messages.slice(first).filter((message) => !ordered.includes(message));
  return [...messages.slice(0, first), ...ordered, ...later];
}

/**
 * Why a request was refused, if that is what `useChat`'s error is about.
 * @param {Error | undefined} error @returns {{ code: string, message: string } | undefined}
 */
export function refusalOf(error) {
  try {
    return JSON.parse(error?.message ?? "").error;
  } catch {
    return undefined;
  }
}

/**
 * For `sendAutomaticallyWhen`. Unlike the SDK's own tests, it also finds answers that a queued message follows.
 * A tool's output goes at once, so that a reload does not run the tool again while another call waits for the user.
 * @param {{ messages: PageMessage[] }} chat
 */
export function hasDecisionsToSend({ messages }) {
  const parts = messages.filter(isUnderWay).flatMap((message) => message.parts);
  const states = new Set(parts.map(({ state }) => state));
  if (parts.some(hasUnsentOutput)) return true;
  return states.has("approval-responded") && !states.has("approval-requested");
}
