// A file's size, its encoding for an upload, and its address at a proxy.
import { FormationError } from "./errors.js";

export const MAX_FILE_BYTES = 10 * 2 ** 20;
export const MAX_FILES = 10;
/** The query parameter by which a GET names a file. */
export const FILE_PARAMETER = "attachment";
// A multiple of 3, so that the pieces join without padding.
const PIECE_BYTES = 3 * 2 ** 13;

/** @param {number} size */
export const base64Length = (size) => Math.ceil(size / 3) * 4;

/** @param {string} base64 */
export const decodedSize = (base64) => Math.floor((base64.replace(/==?$/, "").length * 3) / 4);

/** @param {number} limit */
export const tooLarge = (limit) =>
  new FormationError("too_large", `A file can be at most ${Number((limit / 2 ** 20).toPrecision(3))} MiB.`, {
    status: 413,
  });

/** Neither `Buffer` nor `FileReader` is everywhere. @param {Blob} file */
export async function toBase64(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let encoded = "";
  for (let at = 0; at < bytes.length; at += PIECE_BYTES)
    encoded += btoa(Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + PIECE_BYTES)));
  return encoded;
}

/** @param {string | URL} proxyUrl @param {string} attachmentId */
export const fileUrl = (proxyUrl, attachmentId) =>
  `${proxyUrl}${String(proxyUrl).includes("?") ? "&" : "?"}${FILE_PARAMETER}=${encodeURIComponent(attachmentId)}`;

/** @param {string} url */
export const attachmentIdIn = (url) => new URLSearchParams(url.split("?")[1]).get(FILE_PARAMETER);
