// The routes that the AI SDK's `useChat` calls, served from the public feed.
import { asId, refuseOthers, valueOf } from "./arguments.js";
import { FormationError } from "./errors.js";
import { FILE_PARAMETER, MAX_FILE_BYTES } from "./files.js";
import { checkAllow, proxy } from "./proxy.js";
import { invalid, NO_STORE, readObject, refuse, unauthenticated } from "./serving.js";
import { uiMessages } from "./ui-messages.js";
import { submit, toResume } from "./ui-requests.js";
import { respond } from "./ui-response.js";

export {
  hasDecisionsToSend,
  refusalOf,
  resumeAfter,
  REWRITTEN,
  uiMessages,
  withState,
  withUpdate,
} from "./ui-messages.js";
export { openCalls, SIGN_IN } from "./ui-tools.js";

/** @import { Conversation, SendOptions } from "./conversation.js" */
/** @import { ClientTools, Context, Optional } from "./proxy.js" */
/** @import { Drafts } from "./ui-messages.js" */
/** @template T @typedef {(request: Request, chatId: string) => T | Promise<T>} ForRequest */

// `useChat` posts the whole conversation each time. This also holds one file of the largest size.
const MAX_BODY_BYTES = 16 * 2 ** 20;

/**
 * Makes one handler for `POST {api}`, `GET` and `POST` of `{api}/{id}`, and `GET` and `DELETE` of `{api}/{id}/stream`.
 * @param {object} options
 * @param {ForRequest<Conversation | undefined>} options.conversation
 *   Opens the chat for the logged-in user, or returns nothing if there is none.
 * @param {ForRequest<Context>} [options.context] Goes with each message, for the model and the tools.
 * @param {ClientTools | ForRequest<ClientTools>} [options.clientTools] The tools that the page runs.
 * @param {ForRequest<unknown>} [options.authorized] Whether the user is still logged in. A response asks every few seconds.
 * @param {readonly Optional[]} [options.allow] Makes `POST {api}/{id}` a proxy for `BrowserClient` that allows these.
 *   With `attachments`, messages may bring files.
 * @param {number} [options.maxFileBytes] The largest upload, if less than Formation's 10 MiB.
 * @param {ForRequest<string>} [options.keyPrefix] What `conversation` puts in front of a chat's id. `list` needs it.
 * @param {SendOptions["ifBusy"]} [options.ifBusy]
 * @param {string} [options.api]
 * @param {Drafts} [options.drafts]
 * @returns {(request: Request) => Promise<Response>}
 */
export function chatRoutes({
  conversation,
  context,
  clientTools,
  authorized,
  allow,
  maxFileBytes = MAX_FILE_BYTES,
  keyPrefix,
  ifBusy,
  api = "/api/chat",
  drafts = "replace",
  ...others
}) {
  refuseOthers(others);
  checkAllow(allow ?? []);
  if (!["replace", "resume", "hold"].includes(drafts))
    throw new TypeError("drafts must be replace, resume or hold.");
  const base = api.replace(/\/+$/, "");

  /** @param {Request} request @param {unknown} chatId */
  async function open(request, chatId) {
    if (typeof chatId !== "string" || !chatId || /\p{Surrogate}/u.test(chatId))
      throw invalid("id must be the chat's id.");
    const chat = await conversation(request, chatId);
    if (!chat) throw unauthenticated();
    const hooks = {
      context: async () => context?.(request, chatId),
      clientTools: () => valueOf(clientTools, request, chatId),
      authorized: authorized && (() => authorized(request, chatId)),
    };
    return { chat, hooks, view: { drafts, chatUrl: `${base}/${encodeURIComponent(chatId)}` } };
  }

  /** @param {Request} request */
  async function route(request) {
    const { pathname, searchParams } = new URL(request.url);
    const path = pathname.replace(/\/+$/, "");
    if (path === base && request.method === "POST") {
      const body = await readObject(request, MAX_BODY_BYTES);
      const { chat, hooks, view } = await open(request, asId(body.id));
      const sending = async () => ({
        context: await hooks.context(),
        clientTools: await hooks.clientTools(),
        ifBusy,
      });
      const plan = await submit(
        chat,
        body,
        sending,
        allow?.includes("attachments") ? maxFileBytes : undefined,
      );
      return respond(request, chat, plan, { ...view, ...hooks });
    }
    const [, id, tail = ""] =
      (path.startsWith(base) && /^\/([^/]+)(\/stream)?$/.exec(path.slice(base.length))) || [];
    const action = id && request.method + tail;
    if ((action === "POST" && allow) || (action === "GET" && searchParams.get(FILE_PARAMETER))) {
      const { chat, hooks } = await open(request, decoded(id));
      return proxy(request, chat, {
        allow,
        maxFileBytes,
        keyPrefix: await keyPrefix?.(request, decoded(id)),
        ...hooks,
      });
    }
    if (action === "GET") {
      const { chat, view } = await open(request, decoded(id));
      return Response.json(uiMessages(await chat.snapshot(), view), { headers: NO_STORE });
    }
    if (action === "GET/stream") {
      const { chat, hooks, view } = await open(request, decoded(id));
      const streamed = await toResume(chat, searchParams.get("after"));
      if (!streamed.length) return new Response(null, { status: 204, headers: NO_STORE });
      return respond(request, chat, { streamed }, { ...view, ...hooks });
    }
    if (action === "DELETE/stream") {
      const { chat } = await open(request, decoded(id));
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
