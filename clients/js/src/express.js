// Serves a conversation to the logged-in user of an Express app, version 4 or 5.
// @ts-ignore: Node's types are not installed, so that the other entries cannot lean on them.
import { readFile } from "node:fs/promises";
// @ts-ignore
import { pipeline } from "node:stream/promises";
import { asId, refuseOthers, valueOf } from "./arguments.js";
import { FormationError } from "./errors.js";
import { checkAllow, proxy } from "./proxy.js";
import { invalid, refuse, unauthenticated } from "./serving.js";

/** @import { Id } from "./arguments.js" */
/** @import { Formation } from "./index.js" */
/** @import { ClientTools, Context, Optional } from "./proxy.js" */
/** @template R, T @typedef {(req: R) => T | Promise<T>} FromRequest */
/**
 * @template R Express's request.
 * @typedef {object} ExpressOptions
 * @property {FromRequest<R, Id | null | undefined | false>} actorId The logged-in user's id, if there is one.
 *   An open stream asks again every few seconds.
 * @property {FromRequest<R, string | undefined>} [actorName]
 * @property {readonly Optional[]} [allow] What the page may do besides send, read and stop.
 * @property {Context | FromRequest<R, Context>} [context] Goes with each message, for the model and the tools.
 * @property {ClientTools | FromRequest<R, ClientTools>} [clientTools] The tools that the page runs.
 * @property {readonly string[]} [origins] Other origins whose pages may use it, such as `https://app.example.com`.
 * @property {number} [maxFileBytes] The largest upload, if less than Formation's 10 MiB.
 */
/** @typedef {(error?: unknown) => void} Next */

/**
 * Middleware for the `BrowserClient`: `app.use("/feed/:key", expressProxy(...))`.
 * @template [R=any] @param {Pick<Formation, "conversation">} formation @param {ExpressOptions<R>} options
 * @returns {[(req: R, res: any, next: Next) => void, (error: any, req: R, res: any, next: Next) => void]}
 */
export function expressProxy(
  formation,
  { actorId, actorName, allow = [], context, clientTools, origins = [], maxFileBytes, ...others },
) {
  refuseOthers(others);
  checkAllow(allow);
  if (typeof actorId !== "function")
    throw new TypeError("actorId is a function from the request to the logged-in user's id.");
  if (!Array.isArray(origins)) throw new TypeError("origins takes a list.");

  /** @param {any} req @param {AbortSignal} signal */
  async function answer(req, signal) {
    const url = new URL("http://app");
    url.search = req.url.match(/\?.*/)?.[0] ?? "";
    const isGet = ["GET", "HEAD"].includes(req.method);
    if (isGet && url.searchParams.has("element")) return serveElement(req.headers["if-none-match"]);
    const wantsFile = allow.includes("attachments") && url.searchParams.has("attachment");
    if (req.method !== "POST" && !(isGet && (wantsFile || url.searchParams.has("session"))))
      return new Response(null, { status: 405, headers: { allow: "POST" } });
    checkOrigin(req.headers, origins);
    const id = idOf(await actorId(req));
    if (!id) throw unauthenticated();
    if (typeof req.params.key !== "string")
      throw new TypeError('Give the proxy a path with a key, such as "/feed/:key".');
    // Escaped, or the user "a" could claim a key of the user "a:b".
    const keyPrefix = `${id.replace(/[%:]/g, encodeURIComponent)}:`;
    const reader = { key: keyPrefix + req.params.key, actorId: id, actorName: await actorName?.(req) };
    const headers = { "content-type": req.headers["content-type"] ?? "" };
    const posted = isGet ? {} : { method: "POST", headers, body: bodyOf(req), duplex: "half" };
    const request = new Request(url, { ...posted, signal });
    // A Request passes an abort on only until it is collected.
    signal.addEventListener("abort", () => request);
    const sessionLasts = watchSession(req);
    return proxy(request, formation.conversation(reader), {
      allow,
      keyPrefix,
      maxFileBytes,
      context: () => valueOf(context, req),
      clientTools: () => valueOf(clientTools, req),
      authorized: async () => (await sessionLasts()) && idOf(await actorId(req)) === id,
    });
  }

  return [
    (req, res, next) => {
      const left = new AbortController();
      // The browser may have left while earlier middleware was at work.
      if (res.destroyed) left.abort();
      res.on("close", () => left.abort());
      answer(req, left.signal)
        .catch(refuse)
        .then((response) => write(response, res))
        .catch(next);
    },
    // The page could not read the HTML with which Express answers a body that its parser refused.
    (error, req, res, next) => {
      if (["entity.parse.failed", "request.aborted"].includes(error?.type))
        write(refuse(invalid("The body must be a JSON object.")), res).catch(next);
      else if (error?.type === "entity.too.large") write(refuse(parserLimit(error.limit)), res).catch(next);
      else next(error);
    },
  ];
}

/** @param {unknown} given */
function idOf(given) {
  if (given == null || given === false) return undefined;
  const id = asId(/** @type {Id} */ (given));
  if (typeof id !== "string") throw new TypeError("actorId must give a string, an integer or nothing.");
  return id;
}

/**
 * Taking only JSON stops another site, but not in an app whose CORS lets every origin in.
 * @param {Record<string, string | undefined>} headers @param {readonly string[]} origins
 */
function checkOrigin({ origin, host, "sec-fetch-site": site }, origins) {
  if (origin === undefined || origins.includes(origin)) return;
  // Browsers say which site asks only over HTTPS and to localhost.
  if (site ? site === "same-origin" : origin.replace(/^https?:\/\//, "") === host) return;
  throw new FormationError("cross_origin", "The app must add this page's origin to its proxy's origins.", {
    status: 403,
  });
}

/** With express-session, `req` holds a copy that a logout does not change. So this asks the store. @param {any} req */
function watchSession({ session, sessionStore, sessionID }) {
  /** @param {any} value @returns {boolean} */
  const isSet = (value) => Boolean(value) && JSON.stringify(value) !== "{}";
  const held = Object.keys(session ?? {}).filter((name) => name !== "cookie" && isSet(session[name]));
  if (!sessionStore || !held.length) return async () => true;
  return () =>
    new Promise((resolve, reject) =>
      sessionStore.get(sessionID, (/** @type {unknown} */ error, /** @type {any} */ stored) =>
        error ? reject(error) : resolve(held.every((name) => isSet(stored?.[name]))),
      ),
    );
}

/** @param {any} req @returns {BodyInit} */
function bodyOf(req) {
  if (req.readableEnded) {
    const isRaw = typeof req.body === "string" || req.body instanceof Uint8Array;
    return isRaw ? req.body : JSON.stringify(req.body);
  }
  // `Readable.toWeb` would destroy the socket when a body is refused half read, and the refusal with it.
  const chunks = req.iterator({ destroyOnReturn: false });
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => chunks.return().then(() => req.resume()),
    },
    { highWaterMark: 0 },
  );
}

/** @param {number} limit */
function parserLimit(limit) {
  const advice = "The app must mount its proxy before express.json(), or raise that limit.";
  return new FormationError("too_large", `The body is over ${limit} bytes. ${advice}`, { status: 413 });
}

/** @param {Response} response @param {any} res */
async function write({ status, headers, body }, res) {
  if (res.destroyed) return body?.cancel();
  res.statusCode = status;
  headers.forEach((value, name) => res.setHeader(name, value));
  if (!body) return res.end();
  await pipeline(body, res).catch((/** @type {any} */ error) => {
    if (error.code !== "ERR_STREAM_PREMATURE_CLOSE") throw error;
  });
}

/** @type {{ code: Uint8Array<ArrayBuffer>, etag: string } | undefined} */
let element;

/** The module that defines `<formation-chat>`. It is the same for everyone, so it needs no login. */
async function serveElement(ifNoneMatch = "") {
  if (!element) {
    const code = await readFile(new URL("../dist/element.js", import.meta.url));
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", code), 0, 18);
    element = { code, etag: `"${btoa(String.fromCharCode(...digest))}"` };
  }
  // Checked at each load, so that an upgrade reaches every browser at once.
  const headers = { etag: element.etag, "cache-control": "no-cache" };
  // A server that compresses it makes the tag weak.
  if (ifNoneMatch.includes(element.etag)) return new Response(null, { status: 304, headers });
  const kind = { "content-type": "text/javascript; charset=utf-8", "x-content-type-options": "nosniff" };
  return new Response(element.code, { headers: { ...headers, ...kind } });
}
