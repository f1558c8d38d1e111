import type { Conversation } from "./conversation.js";
import type { Drafts, PageMessage } from "./ui-messages.js";
export type Plan = {
    /**
     * Runs whose answers stream, one after another. Only a resumed response can have several.
     */
    streamed: string[];
    /**
     * Other runs that the page shows unfinished. They are sent whole when their status changes.
     */
    others?: string[];
    /**
     * What the page already has of the first streamed answer.
     */
    parts?: PageMessage["parts"];
    /**
     * The page's id of the question, if that has files. It is sent back with their URLs in
     * place of their bytes, which the page would otherwise post again with every later message.
     */
    withFiles?: string;
    /**
     * The ids of the page's messages when it sent the question.
     */
    pageIds?: string[];
};
/**
 * @param {Request} request @param {Conversation} chat @param {Plan} plan
 * @param {{ drafts: Drafts, chatUrl: string, authorized?: () => unknown }} options
 */
export declare function respond(request: Request, { scope, link }: Conversation, plan: Plan, { drafts, chatUrl, authorized }: {
    drafts: Drafts;
    chatUrl: string;
    authorized?: () => unknown;
}): Promise<Response>;
