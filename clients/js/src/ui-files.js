// The file parts of a message from `useChat`, as Formation's attachments.
import { attachmentIdIn, MAX_FILES, tooLarge } from "./files.js";
import { invalid } from "./serving.js";

/** @import { Conversation } from "./conversation.js" */

/**
 * Uploads the files that came inline, and gives the ids of all.
 * @param {Conversation} chat @param {{ url?: unknown, filename?: string, mediaType?: unknown }[]} parts
 * @param {number | undefined} maxBytes Nothing if the app takes no uploads.
 */
export async function attachmentsOf(chat, parts, maxBytes) {
  if (parts.length > MAX_FILES) throw invalid(`A message can hold at most ${MAX_FILES} files.`);
  const files = await Promise.all(
    parts.map(({ url, mediaType }) => read(String(url), String(mediaType), maxBytes)),
  );
  const ids = files.map((file, index) =>
    typeof file === "string" ? file : chat.upload(file, { name: parts[index].filename || undefined }),
  );
  return [...new Set(await Promise.all(ids))];
}

/**
 * A stored file's id, or a new file's bytes.
 * @param {string} url @param {string} mediaType @param {number | undefined} maxBytes
 */
async function read(url, mediaType, maxBytes) {
  const inline = url.startsWith("data:");
  const stored = !inline && attachmentIdIn(url);
  if (stored) return stored;
  if (maxBytes === undefined)
    throw invalid('A message can hold only text, until the app adds "attachments" to allow.');
  if (!inline)
    throw invalid("A file's url must be a data URL, or one of this chat's. Links are not fetched.");
  // For a data URL, `fetch` only decodes.
  const response = await fetch(url).catch(() => {
    throw invalid("A file's data URL is malformed.");
  });
  const file = await response.blob();
  if (file.size > maxBytes) throw tooLarge(maxBytes);
  // The server reads text by its `charset`.
  const type = /charset/i.test(mediaType)
    ? mediaType
    : url.slice(5, url.indexOf(",")).replace(/;base64$/, "");
  return file.slice(0, file.size, type);
}
