import { ClientScope } from "./conversation.js";
export * from "./browser.js";
export { proxy } from "./proxy.js";
export { sign, verifyWebhook } from "./signing.js";
import type { Id } from "./arguments.js";
import type { Abortable } from "./conversation.js";
export type ClientTool = import("./conversation.js").ClientTool;
export type PostedMessage = import("./conversation.js").PostedMessage;
export type Webhook = import("./signing.js").Webhook;
export type Reader = {
    /**
     * The conversation's key.
     */
    key: Id;
    /**
     * From the app's own login, never from the request.
     */
    actorId: Id;
    actorName?: string;
    audience?: "private" | "shared";
};
/** @extends {ClientScope<Reader, Pick<Reader, "actorId">>} */
export declare class Formation extends ClientScope<Reader, Pick<Reader, "actorId">> {
    #private;
    /**
     * @param {{ url: string | undefined, installId: string | undefined, secret: string | undefined }
     *   & import("./conversation.js").ClientOptions} options
     */
    constructor({ url: givenUrl, installId: givenId, secret: givenSecret, signal, onFailure, ...options }: {
        url: string | undefined;
        installId: string | undefined;
        secret: string | undefined;
    } & import("./conversation.js").ClientOptions);
    /**
     * Stores the actor's own bearer token for the tool source of that name. A string for `expiresAt` needs a time zone.
     * @param {Abortable & { actorId: Id, source: string, token: string, expiresAt?: Date | string | null }} credential
     */
    putCredential({ actorId, source, token, expiresAt, signal, ...others }: Abortable & {
        actorId: Id;
        source: string;
        token: string;
        expiresAt?: Date | string | null;
    }): Promise<void>;
    /** Signs the actor out of the tool source of that name. @param {Abortable & { actorId: Id, source: string }} credential */
    deleteCredential({ actorId, source, signal, ...others }: Abortable & {
        actorId: Id;
        source: string;
    }): Promise<void>;
}
