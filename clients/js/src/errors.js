/** A refusal, or another outcome that a caller should plan for. `code` is stable; `message` is for people. */
export class FormationError extends Error {
  name = "FormationError";

  /**
   * @param {string} code
   * @param {string} message
   * @param {{ status?: number, retryAfter?: number, reason?: string, cause?: unknown }} [details]
   */
  constructor(code, message, { status, retryAfter, reason, ...options } = {}) {
    super(message, options);
    this.code = code;
    /** The HTTP status that stands for it. */
    this.status = status ?? 502;
    /** Seconds that the server asked us to wait. */
    this.retryAfter = retryAfter;
    /** Why a run failed, where its code does not say it all. */
    this.reason = reason;
  }

  /** Whether the same request may succeed later. */
  get transient() {
    return this.code !== "unexpected_response" && (this.status >= 500 || [408, 429].includes(this.status));
  }
}

/** @param {unknown} [cause] */
export const unreachable = (cause) =>
  new FormationError("unavailable", "The server cannot be reached, or went silent.", { status: 503, cause });

/** @param {Response} response @param {string} body */
export function refusal(response, body) {
  const { status, headers } = response;
  const wait = headers.get("retry-after") ?? "";
  const seconds = /^\d+$/.test(wait) ? Number(wait) : (Date.parse(wait) - Date.now()) / 1000;
  const retryAfter = seconds >= 0 ? seconds : undefined;
  try {
    const { code, message } = JSON.parse(body).error;
    if (typeof code === "string") return new FormationError(code, message, { status, retryAfter });
  } catch {
    // A gateway or the app's own framework answered.
  }
  if (status >= 400)
    return new FormationError("http_error", `The server answered ${status}.`, { status, retryAfter });
  return new FormationError(
    "unexpected_response",
    "Got a redirect or a page, not Formation. Check the URL and the login.",
  );
}
