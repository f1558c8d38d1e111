import { FormationError } from "./errors.js";
import { expectedError, success } from "./lifecycle.js";
import { eventStream, invalid, NO_STORE, readObject, refuse } from "./serving.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Operation } from "./link.js" */
/** @typedef {"list" | "rename" | "erase" | "respond" | "rate" | "replaces" | "if_busy"} Optional */
/** @typedef {Record<string, unknown> | undefined} Context */
/**
 * @typedef {object} ProxyOptions
 * @property {readonly Optional[]} [allow] What the page may do besides send, read and stop.
 * @property {string} [keyPrefix] What the app puts in front of the page's keys. A list is kept to it, and comes without it.
 * @property {Context | (() => Context | Promise<Context>)} [context] Goes with each message, for the model and the tools.
 * @property {() => unknown} [authorized] Whether the user is still logged in. An open stream asks every few seconds.
 */

// All that a browser may choose. The conversation, the actor and the context are the app's to say.
const FIELDS = {
  send: ["message_id", "text", "replaces", "if_busy"],
  snapshot: ["limit", "before"],
  stream: ["after_sequence"],
  cancel: ["run_id"],
  list: ["limit", "cursor"],
  rename: ["title"],
  erase: [],
  respond: ["input_id", "approved"],
  rate: ["message_id", "rating", "comment"],
};
/** @type {Optional[]} */
const OPTIONAL = ["list", "rename", "erase", "respond", "rate", "replaces", "if_busy"];
// Makes the page ask for a snapshot, which is refused, or is that of whoever has logged in since.
const RESNAPSHOT = "event: resnapshot\ndata: {}\n\n";
const MAX_BODY_BYTES = 2 ** 20;

/**
 * Answers one request of a `BrowserClient`. The upstream subscription ends when the browser's connection does.
 * @param {Request} request @param {Conversation} conversation Opened for the logged-in user.
 * @param {ProxyOptions} [options] @returns {Promise<Response>}
 */
export async function proxy(request, { link, scope }, { allow = [], keyPrefix, context, authorized } = {}) {
  if (!allow.every((name) => OPTIONAL.includes(name)))
    throw new TypeError(`allow takes a list of these: ${OPTIONAL.join(", ")}.`);
  if (allow.includes("list") && keyPrefix === undefined)
    throw new TypeError("To allow list, give the keyPrefix that the conversation's key starts with.");
  try {
    const { operation, fields } = chosen(await readObject(request, MAX_BODY_BYTES), allow);
    if (operation === "list") {
      const page = await link.json(operation, { ...fields, key_prefix: keyPrefix });
      for (const listed of page.conversations)
        listed.conversation_key = listed.conversation_key.slice(keyPrefix?.length);
      return Response.json(page, { headers: NO_STORE });
    }
    if (operation === "send") fields.context = typeof context === "function" ? await context() : context;
    if (operation !== "stream") {
      const status = ["send", "cancel"].includes(operation) ? 202 : 200;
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

/** @param {Record<string, any>} body @param {readonly Optional[]} allow */
function chosen(body, allow) {
  /** @type {Operation} */
  const operation = body.operation;
  if (!Object.keys(FIELDS).includes(operation))
    throw invalid(`operation must be one of ${Object.keys(FIELDS).join(", ")}.`);
  const fields = Object.fromEntries(FIELDS[operation].map((name) => [name, body[name]]));
  // Dropping `replaces` in silence would keep the very text that the user meant to remove.
  const barred = OPTIONAL.find(
    (name) => !allow.includes(name) && (name === operation || fields[name] != null),
  );
  if (barred)
    throw new FormationError("not_allowed", `The app must add "${barred}" to its proxy's allow list.`, {
      status: 403,
    });
  return { operation, fields };
}
