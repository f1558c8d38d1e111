// The routes that the AI SDK's `useChat` calls, served from the public feed.
import { FormationError } from "./errors.js";
import { answers, RECENT_MESSAGES } from "./feed.js";
import { success } from "./lifecycle.js";
import { eventStream, invalid, NO_STORE, readObject, refuse } from "./serving.js";
import { isFinished } from "./state.js";
import { ChunkWriter, uiMessages } from "./ui-messages.js";

export { REWRITTEN, uiMessages } from "./ui-messages.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Drafts } from "./ui-messages.js" */

// `useChat` posts the whole conversation each time, though only its last message is read.
const MAX_BODY_BYTES = 16 * 2 ** 20;
const HEARTBEAT_MS = 15_000;

/**
 * Makes one handler for `POST {api}`, `GET {api}/{id}`, and `GET` and `DELETE` of `{api}/{id}/stream`.
 * @param {object} options
 * @param {(request: Request, chatId: string) => Conversation | undefined | Promise<Conversation | undefined>}
 *   options.conversation Opens the chat for the logged-in user, or returns nothing if there is none.
 * @param {string} [options.api]
 * @param {Drafts} [options.drafts]
 * @returns {(request: Request) => Promise<Response>}
 */
export function chatRoutes({ conversation, api = "/api/chat", drafts = "replace" }) {
  if (!["replace", "resume", "hold"].includes(drafts))
    throw new TypeError("drafts must be replace, resume or hold.");
  const base = api.replace(/\/+$/, "");

  /** @param {Request} request @param {unknown} chatId */
  async function open(request, chatId) {
    if (typeof chatId !== "string" || !chatId) throw invalid("id must be the chat's id.");
    const chat = await conversation(request, chatId);
    if (!chat) throw new FormationError("unauthenticated", "Log in first.", { status: 401 });
    return chat;
  }

  /** @param {Request} request */
  async function route(request) {
    const path = new URL(request.url).pathname.replace(/\/+$/, "");
    if (path === base && request.method === "POST") {
      const body = await readObject(request, MAX_BODY_BYTES);
      const chat = await open(request, body.id);
      return respond(request, chat, await ask(chat, body), drafts);
    }
    const [, id, tail = ""] =
      (path.startsWith(base) && /^\/([^/]+)(\/stream)?$/.exec(path.slice(base.length))) || [];
    const action = id && request.method + tail;
    if (action === "GET") {
      const chat = await open(request, decoded(id));
      return Response.json(uiMessages(await chat.snapshot(), { drafts }), { headers: NO_STORE });
    }
    if (action === "GET/stream") return resume(request, await open(request, decoded(id)), drafts);
    if (action === "DELETE/stream") {
      const chat = await open(request, decoded(id));
      return Response.json(await chat.stop(), { status: 202, headers: NO_STORE });
    }
    throw new FormationError("not_found", `No such route under ${base}.`, { status: 404 });
  }

  return (request) => route(request).catch(refuse);
}

/** @param {string} segment */
function decoded(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw invalid("The chat's id is not properly percent-encoded.");
  }
}

/** Sends the last message, and returns its run's id. @param {Conversation} chat @param {Record<string, any>} body */
async function ask(chat, { messages, trigger }) {
  const message = Array.isArray(messages) ? messages.at(-1) : undefined;
  if (message?.role !== "user" || !Array.isArray(message.parts))
    throw invalid("messages must end with a user message.");
  /** @type {{ type?: string, text?: string }[]} */
  const parts = message.parts;
  if (parts.some((part) => part?.type !== "text"))
    throw invalid("A message can hold only text, not files or data.");
  const text = parts.map((part) => part.text).join("\n");
  // A conversation is never rewritten, so an edit, or a request for another answer, is a new question.
  try {
    const { run_id, duplicate } = await chat.send(text, { messageId: message.id });
    if (!duplicate || trigger !== "regenerate-message") return run_id;
    const { runs } = await chat.snapshot({ limit: 1 });
    if (runs.some((run) => run.id === run_id && !isFinished(run))) return run_id;
  } catch (error) {
    if (!(error instanceof FormationError) || error.code !== "message_conflict") throw error;
  }
  return (await chat.send(text)).run_id;
}

/** @param {Request} request @param {Conversation} chat @param {Drafts} drafts */
async function resume(request, chat, drafts) {
  const { runs } = await chat.snapshot({ limit: RECENT_MESSAGES });
  // A finished run is replayed too: it may have ended between the page's loading its history and this request.
  const run = runs.find((candidate) => !isFinished(candidate)) ?? runs.at(-1);
  return run
    ? respond(request, chat, run.id, drafts)
    : new Response(null, { status: 204, headers: NO_STORE });
}

/** @param {unknown} chunk */
const frame = (chunk) => `data: ${JSON.stringify(chunk)}\n\n`;
/** @param {string} errorText */
const errorFrame = (errorText) => frame({ type: "error", errorText });

/** @param {Request} request @param {Conversation} chat @param {string} runId @param {Drafts} drafts */
function respond(request, { scope, link }, runId, drafts) {
  const writer = new ChunkWriter(drafts);
  const stream = scope.stream(async function* ({ signal }) {
    for await (const outcome of answers(link, runId, { signal })) {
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
  });
}
