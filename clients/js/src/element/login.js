// Who is logged in and what the proxy allows them, asked again whenever that may have changed.
import { valueOf } from "../arguments.js";
import { refusal, unreachable } from "../errors.js";

/** @import { FormationError } from "../errors.js" */
/** @import { FormationChat } from "./api.js" */
/** @typedef {{ user: string, allow: string[], max_file_bytes: number, headers: Record<string, string> }} Session */

const RETRY_MS = 3000;
const PATIENCE_MS = 20_000;

export class Login {
  /** @type {Session | undefined} */
  session;
  /** @type {FormationError | undefined} Why there is no session. */
  refusal;
  #element;
  #url;
  #signal;
  #onCheck;
  /** @type {Promise<void> | undefined} */
  #checking;
  /** @type {Promise<void> | undefined} */
  #nextCheck;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #retry;

  /** @param {FormationChat} element @param {string} src @param {AbortSignal} signal @param {() => void} onCheck */
  constructor(element, src, signal, onCheck) {
    this.#element = element;
    this.#url = `${src}${src.includes("?") ? "&" : "?"}session`;
    this.#signal = signal;
    this.#onCheck = onCheck;
  }

  /** A check that is under way may have been answered before the change, so another follows it. @returns {Promise<void>} */
  check() {
    if (!this.#checking) return (this.#checking = this.#ask().finally(() => (this.#checking = undefined)));
    return (this.#nextCheck ??= this.#checking.then(() => ((this.#nextCheck = undefined), this.check())));
  }

  async #ask() {
    clearTimeout(this.#retry);
    if (this.#signal.aborted) return;
    try {
      const signal = AbortSignal.any([this.#signal, AbortSignal.timeout(PATIENCE_MS)]);
      const response = await this.#send(this.#url, { redirect: "manual", signal });
      const body = await response.text();
      if (!response.ok || !response.headers.get("content-type")?.includes("json"))
        throw refusal(response, body);
      [this.session, this.refusal] = [JSON.parse(body), undefined];
    } catch (/** @type {any} */ cause) {
      const error = cause.name === "FormationError" ? cause : unreachable(cause);
      if (!error.transient || !this.session) [this.session, this.refusal] = [undefined, error];
    }
    if (this.#signal.aborted) return;
    // A hidden page asks when it is shown.
    if (!this.session) this.#retry = setTimeout(() => document.hidden || this.check(), RETRY_MS);
    this.#onCheck();
  }

  /** A new login brings a new CSRF token, with which the same user's request is made again. @type {typeof fetch} */
  fetch = async (url, request) => {
    const user = this.session?.user;
    const response = await this.#send(url, request);
    if (![0, 401, 403].includes(response.status)) return response;
    await this.check();
    const isOurs = response.headers.get("content-type")?.includes("json");
    return !isOurs && user && user === this.session?.user ? this.#send(url, request) : response;
  };

  /** @type {typeof fetch} */
  #send = async (url, request) => {
    const { headers: own, fetch = globalThis.fetch } = this.#element;
    const headers = { ...request?.headers, ...this.session?.headers, ...(await valueOf(own)) };
    return fetch(url, { ...request, headers });
  };
}
