import { FormationError } from "./errors.js";
import { toHex } from "./lifecycle.js";

const TOLERANCE_SECONDS = 300;
const encoder = new TextEncoder();

/** @typedef {string | Uint8Array<ArrayBuffer> | ArrayBuffer} Body */
/**
 * @typedef {object} Webhook
 * @property {"reply" | "progress" | "card" | "run_failed" | "input" | "handover" | "approval" | "message" | "staff_message"} type
 * @property {string} delivery_id The same on each retry of one delivery.
 * @property {string} conversation_key
 * @property {string} [in_reply_to] It comes with `run_id`, on all but `message` and `staff_message`.
 * @property {string} [run_id]
 * @property {string} text
 * @property {import("./state.js").Run["error"]} [error]
 * @property {string} [partial_text]
 * @property {{ url: string, title: string, cited: boolean }[]} [sources]
 * @property {{ type: string, data: any }} [card]
 * @property {import("./state.js").Input} [input]
 * @property {{ id: string, tool: string, status: "pending" | "approved" | "denied" | "expired" }} [approval]
 * @property {string} [reason] On `handover`. The model wrote it for staff, and not for the user.
 * @property {string} [actor_id] The user, on `handover`, `message` and `staff_message`.
 * @property {string} [message_id] It comes with `author_name` and `attachments`, on `message` and `staff_message`.
 * @property {string} [author_name]
 * @property {string[]} [attachments]
 */

/** @param {string} secret */
const keyOf = (secret) =>
  crypto.subtle.importKey("raw", encoder.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
    "verify",
  ]);

/** @param {"in" | "out"} direction @param {string | number} timestamp @param {Body} body */
const signedBytes = (direction, timestamp, body) =>
  new Blob([`v1:${direction}:${timestamp}:`, body]).arrayBuffer();

/** The `X-Mesh-Signature` of a request. @param {string} secret @param {number} timestamp @param {Body} body */
export async function sign(secret, timestamp, body) {
  const signed = await signedBytes("in", timestamp, body);
  return `v1=${toHex(await crypto.subtle.sign("HMAC", await keyOf(secret), signed))}`;
}

/**
 * Returns the payload of a webhook that Formation signed in the last five minutes, and rejects any other.
 * @param {string} secret
 * @param {Headers | Record<string, string | string[] | undefined>} headers
 * @param {Body} body Exactly as received, not parsed and serialized again.
 * @returns {Promise<Webhook>}
 */
export async function verifyWebhook(secret, headers, body) {
  const received = new Headers(/** @type {HeadersInit} */ (headers));
  const timestamp = received.get("x-mesh-timestamp") ?? "";
  const hex = /^v1=([0-9a-f]{64})$/.exec(received.get("x-mesh-signature") ?? "")?.[1] ?? "";
  const digest = Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));
  const key = await keyOf(secret.trim());
  if (!(await crypto.subtle.verify("HMAC", key, digest, await signedBytes("out", timestamp, body)))) {
    throw new FormationError("invalid_signature", "The signature does not match this body and secret.", {
      status: 401,
    });
  }
  if (!(Math.abs(Date.now() / 1000 - Number(timestamp)) <= TOLERANCE_SECONDS)) {
    throw new FormationError(
      "stale_timestamp",
      "The webhook is over five minutes old, or a clock is wrong.",
      { status: 401 },
    );
  }
  return new Response(body).json();
}
