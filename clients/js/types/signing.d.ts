export type Body = string | Uint8Array<ArrayBuffer> | ArrayBuffer;
export type Webhook = {
    type: "reply" | "progress" | "card" | "run_failed" | "input" | "handover" | "approval" | "message" | "staff_message";
    /**
     * The same on each retry of one delivery.
     */
    delivery_id: string;
    conversation_key: string;
    /**
     * It comes with `run_id`, on all but `message` and `staff_message`.
     */
    in_reply_to?: string;
    run_id?: string;
    text: string;
    error?: import("./state.js").Run["error"];
    partial_text?: string;
    sources?: {
        url: string;
        title: string;
        cited: boolean;
    }[];
    card?: {
        type: string;
        data: any;
    };
    input?: import("./state.js").Input;
    approval?: {
        id: string;
        tool: string;
        status: "pending" | "approved" | "denied" | "expired";
    };
    /**
     * On `handover`. The model wrote it for staff, and not for the user.
     */
    reason?: string;
    /**
     * The user, on `handover`, `message` and `staff_message`.
     */
    actor_id?: string;
    /**
     * It comes with `author_name` and `attachments`, on `message` and `staff_message`.
     */
    message_id?: string;
    author_name?: string;
    attachments?: string[];
};
/** The `X-Mesh-Signature` of a request. @param {string} secret @param {number} timestamp @param {Body} body */
export declare function sign(secret: string, timestamp: number, body: Body): Promise<string>;
/**
 * Returns the payload of a webhook that Formation signed in the last five minutes, and rejects any other.
 * @param {string} secret
 * @param {Headers | Record<string, string | string[] | undefined>} headers
 * @param {Body} body Exactly as received, not parsed and serialized again.
 * @returns {Promise<Webhook>}
 */
export declare function verifyWebhook(secret: string, headers: Headers | Record<string, string | string[] | undefined>, body: Body): Promise<Webhook>;
