import type { Conversation } from "./conversation.js";
/** @import { Conversation } from "./conversation.js" */
/**
 * Uploads the files that came inline, and gives the ids of all.
 * @param {Conversation} chat @param {{ url?: unknown, filename?: string, mediaType?: unknown }[]} parts
 * @param {number | undefined} maxBytes Nothing if the app takes no uploads.
 */
export declare function attachmentsOf(chat: Conversation, parts: {
    url?: unknown;
    filename?: string;
    mediaType?: unknown;
}[], maxBytes: number | undefined): Promise<string[]>;
