import type { Conversation } from "./conversation.js";
import type { Drafts, PageMessage } from "./ui-messages.js";
export type Plan = {
    /**
     * Runs whose answers stream, one after another. Only a resumed response can have several.
     * A message that is sent while paused has none.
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
     * Why a code was not taken, by the sign-in's id.
     */
    refusals?: Map<string, string>;
    asked?: Asked;
};
export type Asked = {
    /**
     * The page's id of the question that it sent.
     */
    id: string;
    /**
     * The ids of its messages up to that one.
     */
    pageIds: string[];
    /**
     * The ids of those after it.
     */
    gone: string[];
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
