import { ClientScope } from "./conversation.js";
export * from "./browser.js";
export { proxy } from "./proxy.js";
export { sign, verifyWebhook } from "./signing.js";
import type { Id } from "./arguments.js";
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
    /**
     * @param {{ url: string | undefined, installId: string | undefined, secret: string | undefined }
     *   & import("./conversation.js").ClientOptions} options
     */
    constructor({ url: givenUrl, installId: givenId, secret: givenSecret, signal, onFailure, ...options }: {
        url: string | undefined;
        installId: string | undefined;
        secret: string | undefined;
    } & import("./conversation.js").ClientOptions);
}
