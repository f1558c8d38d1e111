import { asId, refuseOthers, valueOf } from "./arguments.js";
import { FormationError } from "./errors.js";
import { attachmentIdIn, base64Length, decodedSize, MAX_FILE_BYTES, tooLarge } from "./files.js";
import { expectedError, success, toHex } from "./lifecycle.js";
import { eventStream, invalid, NO_STORE, readObject, refuse } from "./serving.js";

/** @import { ClientTool, Conversation } from "./conversation.js" */
/** @import { Link, Operation } from "./link.js" */
/** @typedef {"list" | "rename" | "erase" | "respond" | "rate" | "replaces" | "if_busy" | "attachments"} Optional */
/** @typedef {Record<string, unknown> | undefined} Context */
/** @typedef {readonly ClientTool[] | undefined} ClientTools */
/**
 * @typedef {object} ProxyOptions
 * @property {readonly Optional[]} [allow] What the page may do besides send, read and stop.
 * @property {string} [keyPrefix] What the app puts in front of the page's keys. A list is kept to it, and comes without it.
 * @property {Context | (() => Context | Promise<Context>)} [context] Goes with each message, for the model and the tools.
 * @property {ClientTools | (() => ClientTools | Promise<ClientTools>)} [clientTools] The tools that the page runs.
 *   It may answer their calls, whatever `allow` says.
 * @property {() => unknown} [authorized] Whether the user is still logged in. An open stream asks every few seconds.
 * @property {number} [maxFileBytes] The largest upload, if less than Formation's 10 MiB.
 */

// All that a browser may choose. The conversation, the actor, the role, the context and the tools are the app's to say.
const FIELDS = {
  send: ["message_id", "text", "replaces", "if_busy", "attachments"],
  snapshot: ["limit", "before"],
  stream: ["after_sequence"],
  cancel: ["run_id"],
  list: ["limit", "cursor"],
  rename: ["title"],
  erase: [],
  respond: ["input_id", "approved", "value", "error"],
  rate: ["message_id", "rating", "comment"],
  upload: ["name", "media_type", "data"],
  read_file: ["attachment_id"],
};
/** @type {Optional[]} */
const OPTIONAL = ["list", "rename", "erase", "respond", "rate", "replaces", "if_busy", "attachments"];
/** @type {Partial<Record<Operation, Optional>>} */
const ALLOWED_AS = { upload: "attachments", read_file: "attachments" };
/** @type {Partial<Record<Operation, number>>} */
const STATUSES = { send: 202, cancel: 202, upload: 201 };
// Makes the page ask for a snapshot, which is refused, or is that of whoever has logged in since.
const RESNAPSHOT = "event: resnapshot\ndata: {}\n\n";
const MAX_BODY_BYTES = 2 ** 20;
// A file is served from the app's own origin, where one that ran would act as the user.
const INERT_TYPES = ["image/png", "image/jpeg", "image/webp", "image/gif", "application/pdf", "text/plain"];
const INERT_HEADERS = {
  ...NO_STORE,
  "content-security-policy": "default-src 'none'; sandbox",
  "cross-origin-resource-policy": "same-site",
  "x-content-type-options": "nosniff",
};

/**
 * Answers one request of a `BrowserClient`, or a GET of its `fileUrl`. A subscription ends when the browser's connection does.
 * @param {Request} request @param {Conversation} conversation Opened for the logged-in user.
 * @param {ProxyOptions} [options] @returns {Promise<Response>}
 */
export async function proxy(
  request,
  { link, scope },
  { allow = [], keyPrefix, context, clientTools, authorized, maxFileBytes = MAX_FILE_BYTES, ...others } = {},
) {
  refuseOthers(others);
  checkAllow(allow);
  if (allow.includes("list") && keyPrefix === undefined)
    throw new TypeError("To allow list, give the keyPrefix that the conversation's key starts with.");
  try {
    if (request.method === "GET" && new URL(request.url).searchParams.has("session"))
      return await session(link, allow, maxFileBytes);
    const room = allow.includes("attachments") ? base64Length(maxFileBytes) : 0;
    const wanted = request.method === "GET" && attachmentIdIn(request.url);
    const body = wanted
      ? { operation: "read_file", attachment_id: wanted }
      : await readObject(request, MAX_BODY_BYTES + room);
    const needsTools = body.operation === "send" || body.operation === "respond";
    const tools = needsTools ? await valueOf(clientTools) : undefined;
    const { operation, fields } = chosen(body, allow, Boolean(tools?.length));
    if (operation === "read_file") return await serveFile(link, fields.attachment_id);
    if (operation === "upload" && decodedSize(String(fields.data)) > maxFileBytes)
      throw tooLarge(maxFileBytes);
    if (operation === "list") {
      const page = await link.json(operation, { ...fields, key_prefix: keyPrefix });
      for (const listed of page.conversations)
        listed.conversation_key = listed.conversation_key.slice(asId(keyPrefix)?.length);
      return Response.json(page, { headers: NO_STORE });
    }
    if (operation === "send") {
      fields.context = await valueOf(context);
      if (tools?.length) fields.client_tools = tools;
    }
    if (operation !== "stream") {
      const status = STATUSES[operation] ?? 200;
      return Response.json(await link.json(operation, fields), { status, headers: NO_STORE });
    }
    return await eventStream(
      scope.stream(async function* ({ signal }) {
        try {
          for await (const text of link.read(operation, fields, signal)) yield success(text);
        } catch (error) {
          if (!(error instanceof FormationError)) throw error;
          yield expectedError(error);
        }
      }, request),
      { authorized, revoked: RESNAPSHOT },
    );
  } catch (error) {
    return refuse(error);
  }
}

/** @param {readonly Optional[]} allow */
export function checkAllow(allow) {
  if (!allow.every((name) => OPTIONAL.includes(name)))
    throw new TypeError(`allow takes a list of these: ${OPTIONAL.join(", ")}.`);
}

/** @param {Record<string, any>} body @param {readonly Optional[]} allow @param {boolean} hasTools */
function chosen({ operation: named, ...fields }, allow, hasTools) {
  /** @type {keyof typeof FIELDS} */
  const operation = named;
  if (!Object.keys(FIELDS).includes(operation))
    throw invalid(`operation must be one of ${Object.keys(FIELDS).join(", ")}.`);
  const known = ["operation", ...FIELDS[operation]];
  const unknown = Object.keys(fields).find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw invalid(`${unknown.slice(0, 100)}: A page cannot send this field. Use: ${known.join(", ")}.`);
  if (operation === "respond" && hasTools && !("approved" in fields)) return { operation, fields };
  // Dropping `replaces` in silence would keep the very text that the user meant to remove.
  const barred = OPTIONAL.find(
    (name) =>
      !allow.includes(name) && (name === (ALLOWED_AS[operation] ?? operation) || fields[name] != null),
  );
  if (barred)
    throw new FormationError("not_allowed", `The app must add "${barred}" to its proxy's allow list.`, {
      status: 403,
    });
  return { operation, fields };
}

/**
 * Tells `<formation-chat>` what to show, and whose drafts.
 * @param {Link} link @param {readonly Optional[]} allow @param {number} maxFileBytes
 */
async function session(link, allow, maxFileBytes) {
  const user = toHex(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(link.actorId)));
  return Response.json({ user, allow, max_file_bytes: maxFileBytes, headers: {} }, { headers: NO_STORE });
}

/** A browser will show it in an `<img>` or save it, but never run it. @param {Link} link @param {string} attachmentId */
async function serveFile(link, attachmentId) {
  const { blob, headers } = await link.file(attachmentId);
  return new Response(blob, {
    headers: {
      ...INERT_HEADERS,
      "content-type": INERT_TYPES.includes(blob.type.split(";")[0]) ? blob.type : "application/octet-stream",
      "content-disposition": headers.get("content-disposition") ?? "attachment",
    },
  });
}
