// What the proxy and the AI SDK routes share: reading a request, refusing it, and answering with a stream.
import { FormationError } from "./errors.js";
import { SSE_HEADERS } from "./sse.js";

/** @import { Stream } from "./lifecycle.js" */

export const NO_STORE = { "cache-control": "private, no-store" };
const RECHECK_MS = 2000;

/** @param {string} message */
export const invalid = (message) => new FormationError("invalid_request", message, { status: 400 });
export const unauthenticated = () => new FormationError("unauthenticated", "Log in first.", { status: 401 });

/** @param {Request} request @param {number} maxBytes @returns {Promise<Record<string, any>>} */
export async function readObject(request, maxBytes) {
  // A page on another site cannot send this type unasked, so the check also stops cross-site requests.
  if (request.headers.get("content-type")?.split(";")[0].trim().toLowerCase() !== "application/json") {
    throw invalid("Send the body as application/json.");
  }
  let size = 0;
  const bounded = new TransformStream({
    transform(chunk, controller) {
      size += chunk.byteLength;
      if (size > maxBytes)
        throw new FormationError("too_large", `The body is over ${maxBytes} bytes.`, { status: 413 });
      controller.enqueue(chunk);
    },
  });
  const body = await new Response(request.body?.pipeThrough(bounded)).json().catch((error) => {
    if (error instanceof FormationError) throw error;
  });
  if (typeof body !== "object" || !body) throw invalid("The body must be a JSON object.");
  return body;
}

/** Formation's own error shape. Anything but a `FormationError` is thrown on. @param {unknown} error */
export function refuse(error) {
  if (!(error instanceof FormationError)) throw error;
  const { code, message, status, retryAfter } = error;
  const headers =
    retryAfter === undefined ? NO_STORE : { ...NO_STORE, "retry-after": String(Math.ceil(retryAfter)) };
  return Response.json({ error: { code, message } }, { status, headers });
}

/**
 * @typedef {object} BodyOptions
 * @property {string} [interrupted] The last text when the stream does not reach its natural end.
 * @property {number} [heartbeatMs] Quiet after which a comment is sent.
 * @property {() => unknown} [authorized] Whether the reader may still read. It is asked every few seconds.
 * @property {string} [revoked] The last text when `authorized` says no.
 */
/** @typedef {Stream<string, Error> | Stream<string, FormationError>} TextStream */

/**
 * Answers with a stream's text. Its first outcome decides the status, and the reader's leaving closes it.
 * @param {TextStream} stream @param {BodyOptions & { headers?: Record<string, string> }} [options]
 */
export async function eventStream(stream, { headers, ...options } = {}) {
  const { value: first } = await stream.next();
  if (first?.kind === "expectedError") throw first.error;
  if (first?.kind === "unexpectedFailure") throw first.failure.cause;
  if (first?.kind !== "success")
    throw new FormationError("unavailable", "The app is shutting down.", { status: 503 });
  const encoder = new TextEncoder();
  const texts = textsAfter(first.value, stream, options);
  let readerLeft = false;
  const body = new ReadableStream(
    {
      start: (controller) => controller.enqueue(encoder.encode(first.value)),
      async pull(controller) {
        const { done, value } = await texts.next();
        if (readerLeft) return;
        if (done) controller.close();
        else controller.enqueue(encoder.encode(value));
      },
      cancel() {
        readerLeft = true;
        return stream.close();
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, { headers: { ...SSE_HEADERS, ...headers } });
}

/** @param {string} last @param {TextStream} stream @param {BodyOptions} options @returns {AsyncGenerator<string, void>} */
async function* textsAfter(
  last,
  stream,
  { interrupted = "", heartbeatMs = Infinity, authorized, revoked = "" },
) {
  let checkedAt = performance.now();
  let wroteAt = checkedAt;
  for (let read; ;) {
    /** @type {Awaited<ReturnType<TextStream["next"]>> | undefined} */
    const step = await within(Math.min(heartbeatMs, RECHECK_MS), (read ??= stream.next()));
    // A proxy relays text as it comes, and may add nothing in the middle of a frame.
    const betweenFrames = !last || last.endsWith("\n\n");
    if (authorized && performance.now() - checkedAt >= RECHECK_MS) {
      if (!(await (async () => authorized())().catch(console.error))) {
        await stream.close();
        return yield betweenFrames ? revoked : "";
      }
      checkedAt = performance.now();
    }
    if (step?.done) return;
    if (step) {
      if (step.value.kind !== "success") return yield interrupted;
      read = undefined;
      if (!step.value.value) continue;
      last = step.value.value;
    } else if (betweenFrames && performance.now() - wroteAt >= heartbeatMs) last = ": heartbeat\n\n";
    else continue;
    wroteAt = performance.now();
    yield last;
  }
}

/** The promise's value, or nothing once `ms` have passed. @template T @param {number} ms @param {Promise<T>} promise @returns {Promise<T | undefined>} */
function within(ms, promise) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, ms);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
