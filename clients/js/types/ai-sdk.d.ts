export { hasDecisionsToSend, refusalOf, resumeAfter, REWRITTEN, uiMessages, withState, withUpdate, } from "./ui-messages.js";
export { openCalls, SIGN_IN } from "./ui-tools.js";
import type { Conversation, SendOptions } from "./conversation.js";
import type { ClientTools, Context, Optional } from "./proxy.js";
import type { Drafts } from "./ui-messages.js";
export type ForRequest<T> = (request: Request, chatId: string) => T | Promise<T>;
/**
 * Makes one handler for `POST {api}`, `GET` and `POST` of `{api}/{id}`, and `GET` and `DELETE` of `{api}/{id}/stream`.
 * @param {object} options
 * @param {ForRequest<Conversation | undefined>} options.conversation
 *   Opens the chat for the logged-in user, or returns nothing if there is none.
 * @param {ForRequest<Context>} [options.context] Goes with each message, for the model and the tools.
 * @param {ClientTools | ForRequest<ClientTools>} [options.clientTools] The tools that the page runs.
 * @param {ForRequest<unknown>} [options.authorized] Whether the user is still logged in. A response asks every few seconds.
 * @param {readonly Optional[]} [options.allow] Makes `POST {api}/{id}` a proxy for `BrowserClient` that allows these.
 *   With `attachments`, messages may bring files.
 * @param {number} [options.maxFileBytes] The largest upload, if less than Formation's 10 MiB.
 * @param {ForRequest<string>} [options.keyPrefix] What `conversation` puts in front of a chat's id. `list` needs it.
 * @param {SendOptions["ifBusy"]} [options.ifBusy]
 * @param {string} [options.api]
 * @param {Drafts} [options.drafts]
 * @returns {(request: Request) => Promise<Response>}
 */
export declare function chatRoutes({ conversation, context, clientTools, authorized, allow, maxFileBytes, keyPrefix, ifBusy, api, drafts, ...others }: {
    conversation: ForRequest<Conversation | undefined>;
    context?: ForRequest<Context>;
    clientTools?: ClientTools | ForRequest<ClientTools>;
    authorized?: ForRequest<unknown>;
    allow?: readonly Optional[];
    maxFileBytes?: number;
    keyPrefix?: ForRequest<string>;
    ifBusy?: SendOptions["ifBusy"];
    api?: string;
    drafts?: Drafts;
}): (request: Request) => Promise<Response>;
