import type { ClientTool, Conversation } from "./conversation.js";
export type Optional = "list" | "rename" | "erase" | "respond" | "rate" | "replaces" | "if_busy" | "attachments";
export type Context = Record<string, unknown> | undefined;
export type ClientTools = readonly ClientTool[] | undefined;
export type ProxyOptions = {
    /**
     * What the page may do besides send, read and stop.
     */
    allow?: readonly Optional[];
    /**
     * What the app puts in front of the page's keys. A list is kept to it, and comes without it.
     */
    keyPrefix?: string;
    /**
     * Goes with each message, for the model and the tools.
     */
    context?: Context | (() => Context | Promise<Context>);
    /**
     * The tools that the page runs.
     * It may answer their calls, whatever `allow` says.
     */
    clientTools?: ClientTools | (() => ClientTools | Promise<ClientTools>);
    /**
     * Whether the user is still logged in. An open stream asks every few seconds.
     */
    authorized?: () => unknown;
    /**
     * The largest upload, if less than Formation's 10 MiB.
     */
    maxFileBytes?: number;
};
/**
 * Answers one request of a `BrowserClient`, or a GET of its `fileUrl`. A subscription ends when the browser's connection does.
 * @param {Request} request @param {Conversation} conversation Opened for the logged-in user.
 * @param {ProxyOptions} [options] @returns {Promise<Response>}
 */
export declare function proxy(request: Request, { link, scope }: Conversation, { allow, keyPrefix, context, clientTools, authorized, maxFileBytes, ...others }?: ProxyOptions): Promise<Response>;
/** @param {readonly Optional[]} allow */
export declare function checkAllow(allow: readonly Optional[]): void;
