/** A refusal, or another outcome that a caller should plan for. `code` is stable; `message` is for people. */
export declare class FormationError extends Error {
    code: string;
    /** The HTTP status that stands for it. */
    status: number;
    /** Seconds that the server asked us to wait. */
    retryAfter: number | undefined;
    /** Why a run failed, where its code does not say it all. */
    reason: string | undefined;
    name: string;
    /**
     * @param {string} code
     * @param {string} message
     * @param {{ status?: number, retryAfter?: number, reason?: string, cause?: unknown }} [details]
     */
    constructor(code: string, message: string, { status, retryAfter, reason, ...options }?: {
        status?: number;
        retryAfter?: number;
        reason?: string;
        cause?: unknown;
    });
    /** Whether the same request may succeed later. */
    get transient(): boolean;
}
/** @param {unknown} [cause] */
export declare const unreachable: (cause?: unknown) => FormationError;
/** @param {Response} response @param {string} body */
export declare function refusal(response: Response, body: string): FormationError;
