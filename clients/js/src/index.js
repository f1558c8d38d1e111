// The backend's entry. It holds the installation's secret, so it must never be shipped to a browser.
import { ClientScope } from "./conversation.js";
import { Link } from "./link.js";
import { sign } from "./signing.js";

export * from "./browser.js";
export { proxy } from "./proxy.js";
export { sign, verifyWebhook } from "./signing.js";

/**
 * @typedef {object} Reader
 * @property {string} key The conversation's key.
 * @property {string} actorId From the app's own login, never from the request.
 * @property {string} [actorName]
 * @property {"private" | "shared"} [audience]
 */

const ROUTES = {
  send: { path: "generic/events", operation: undefined },
  snapshot: { path: "generic/conversations/snapshot", operation: "snapshot_conversation" },
  stream: { path: "generic/conversations/stream", operation: "stream_conversation" },
  cancel: { path: "generic/runs/cancel", operation: "cancel_run" },
};

/** @extends {ClientScope<Reader>} */
export class Formation extends ClientScope {
  /**
   * @param {{ url: string | undefined, installId: string | undefined, secret: string | undefined }
   *   & import("./conversation.js").ClientOptions} options
   */
  constructor(options) {
    const url = required("url", options.url).replace(/\/+$/, "");
    const installId = required("installId", options.installId);
    const secret = required("secret", options.secret);
    if (!/^https?:\/\/./i.test(url))
      throw new TypeError("Formation's url must start with http:// or https://.");
    super(
      ({ key, actorId, actorName, audience }) =>
        new Link(async (name, fields) => {
          const { path, operation } = ROUTES[name];
          const sender = name === "send" ? { actor_name: actorName || undefined, audience } : {};
          const body = JSON.stringify({
            ...fields,
            ...sender,
            operation,
            conversation_key: key,
            actor_id: actorId,
          });
          const timestamp = Math.floor(Date.now() / 1000);
          const headers = {
            "x-mesh-install": installId,
            "x-mesh-timestamp": String(timestamp),
            "x-mesh-signature": await sign(secret, timestamp, body),
          };
          return { url: `${url}/${path}`, headers, body };
        }, options),
      options,
    );
  }
}

/** @param {string} name @param {string | undefined} value */
function required(name, value) {
  if (!value?.trim()) throw new TypeError(`Formation needs a ${name}.`);
  return value.trim();
}
