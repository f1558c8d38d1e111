import type { Conversation, SendOptions } from "./conversation.js";
import type { Plan } from "./ui-response.js";
export type Sending = Pick<SendOptions, "context" | "clientTools" | "ifBusy">;
/**
 * @param {Conversation} chat @param {Record<string, any>} body @param {() => Promise<Sending>} sending
 * @param {number} [maxFileBytes] Nothing if the app takes no uploads.
 * @returns {Promise<Plan>}
 */
export declare function submit(chat: Conversation, { messages, messageId, trigger }: Record<string, any>, sending: () => Promise<Sending>, maxFileBytes?: number): Promise<Plan>;
/**
 * The runs to replay for a page that lacks nothing up to the answer `after`.
 * @param {Conversation} chat @param {string | null} after @returns {Promise<string[]>}
 */
export declare function toResume(chat: Conversation, after: string | null): Promise<string[]>;
