import type { Conversation } from "./conversation.js";
/**
 * Answers one request of a `BrowserClient`. The upstream subscription ends when the browser's connection does.
 * @param {Request} request @param {Conversation} conversation Opened for the logged-in user.
 * @returns {Promise<Response>}
 */
export declare function proxy(request: Request, { link, scope }: Conversation): Promise<Response>;
