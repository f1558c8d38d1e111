export { REWRITTEN, uiMessages } from "./ui-messages.js";
import type { Conversation } from "./conversation.js";
import type { Drafts } from "./ui-messages.js";
/**
 * Makes one handler for `POST {api}`, `GET {api}/{id}`, and `GET` and `DELETE` of `{api}/{id}/stream`.
 * @param {object} options
 * @param {(request: Request, chatId: string) => Conversation | undefined | Promise<Conversation | undefined>}
 *   options.conversation Opens the chat for the logged-in user, or returns nothing if there is none.
 * @param {string} [options.api]
 * @param {Drafts} [options.drafts]
 * @returns {(request: Request) => Promise<Response>}
 */
export declare function chatRoutes({ conversation, api, drafts }: {
    conversation: (request: Request, chatId: string) => Conversation | undefined | Promise<Conversation | undefined>;
    api?: string;
    drafts?: Drafts;
}): (request: Request) => Promise<Response>;
