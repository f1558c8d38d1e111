// The backend's entry. It holds the installation's secret, so it must never be shipped to a browser.
import { asId, asTime, refuseOthers } from "./arguments.js";
import { ClientScope } from "./conversation.js";
import { checkLinkOptions, Link } from "./link.js";
import { sign } from "./signing.js";

export * from "./browser.js";
export { proxy } from "./proxy.js";
export { sign, verifyWebhook } from "./signing.js";

/** @import { Id } from "./arguments.js" */
/** @import { Abortable } from "./conversation.js" */
/** @typedef {import("./conversation.js").ClientTool} ClientTool */
/** @typedef {import("./conversation.js").PostedMessage} PostedMessage */
/** @typedef {import("./signing.js").Webhook} Webhook */
/**
 * @typedef {object} Reader
 * @property {Id} key The conversation's key.
 * @property {Id} actorId From the app's own login, never from the request.
 * @property {string} [actorName]
 * @property {"private" | "shared"} [audience]
 */

const ROUTES = {
  send: { path: "generic/events", operation: undefined },
  post: { path: "generic/messages/post", operation: "post_messages" },
  pause: { path: "generic/conversations/pause", operation: "pause_conversation" },
  snapshot: { path: "generic/conversations/snapshot", operation: "snapshot_conversation" },
  stream: { path: "generic/conversations/stream", operation: "stream_conversation" },
  cancel: { path: "generic/runs/cancel", operation: "cancel_run" },
  list: { path: "generic/conversations/list", operation: "list_conversations" },
  rename: { path: "generic/conversations/rename", operation: "rename_conversation" },
  erase: { path: "generic/conversations/erase", operation: "erase_conversation" },
  respond: { path: "generic/inputs/respond", operation: "respond_input" },
  rate: { path: "generic/messages/rate", operation: "rate_message" },
  upload: { path: "generic/attachments/upload", operation: "upload_attachment" },
  read_file: { path: "generic/attachments/read", operation: "read_attachment" },
  put_credential: { path: "generic/credentials/put", operation: "put_credential" },
  delete_credential: { path: "generic/credentials/delete", operation: "delete_credential" },
};
const CAP_WARNING_MS = 60_000;

/** @extends {ClientScope<Reader, Pick<Reader, "actorId">>} */
export class Formation extends ClientScope {
  #connect;

  /**
   * @param {{ url: string | undefined, installId: string | undefined, secret: string | undefined }
   *   & import("./conversation.js").ClientOptions} options
   */
  constructor({ url: givenUrl, installId: givenId, secret: givenSecret, signal, onFailure, ...options }) {
    const url = required("url", givenUrl).replace(/\/+$/, "");
    const installId = required("installId", givenId);
    const secret = required("secret", givenSecret);
    checkLinkOptions(options);
    if (!/^https?:\/\/./i.test(url))
      throw new TypeError("Formation's url must start with http:// or https://.");
    const onRefusal = streamCapWarning();
    const connect = (/** @type {Partial<Reader>} */ { key, actorId, actorName, audience, ...others }) => {
      refuseOthers(others);
      return new Link(
        async (name, fields) => {
          const { path, operation } = ROUTES[name];
          const sender = name === "send" ? { actor_name: actorName || undefined, audience } : {};
          const body = JSON.stringify({
            ...fields,
            ...sender,
            operation,
            conversation_key: name === "list" ? undefined : asId(key),
            actor_id: asId(actorId),
          });
          const timestamp = Math.floor(Date.now() / 1000);
          const headers = {
            "x-mesh-install": installId,
            "x-mesh-timestamp": String(timestamp),
            "x-mesh-signature": await sign(secret, timestamp, body),
          };
          return { url: `${url}/${path}`, headers, body };
        },
        { ...options, onRefusal, actorId: asId(actorId) },
      );
    };
    super(connect, { signal, onFailure });
    this.#connect = connect;
  }

  /**
   * Stores the actor's own bearer token for the tool source of that name. A string for `expiresAt` needs a time zone.
   * @param {Abortable & { actorId: Id, source: string, token: string, expiresAt?: Date | string | null }} credential
   */
  async putCredential({ actorId, source, token, expiresAt, signal, ...others }) {
    refuseOthers(others);
    const fields = { source, token, expires_at: asTime(expiresAt) ?? undefined };
    await this.#connect({ actorId }).call("put_credential", fields, signal);
  }

  /** Signs the actor out of the tool source of that name. @param {Abortable & { actorId: Id, source: string }} credential */
  async deleteCredential({ actorId, source, signal, ...others }) {
    refuseOthers(others);
    await this.#connect({ actorId }).call("delete_credential", { source }, signal);
  }
}

/** Streams wait for a slot by themselves, so without this the app's users would only seem slow. */
function streamCapWarning() {
  let warnedAt = -Infinity;
  return (/** @type {{ code: string }} */ { code }) => {
    if (code !== "too_many_streams" || performance.now() - warnedAt < CAP_WARNING_MS) return;
    warnedAt = performance.now();
    console.warn(
      "Readers are waiting, because this connection has all the streams that Formation allows it. " +
        "Raise MESH_GENERIC_MAX_STREAMS_PER_INSTALL on the server.",
    );
  };
}

/** @param {string} name @param {string | undefined} value */
function required(name, value) {
  if (!value?.trim()) throw new TypeError(`Formation needs a ${name}.`);
  return value.trim();
}
