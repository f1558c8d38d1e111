// What the proxy and the AI SDK routes share: reading a request, refusing it, and answering with a stream.
import { FormationError } from "./errors.js";
import { SSE_HEADERS } from "./sse.js";

/** @import { Stream } from "./lifecycle.js" */

export const NO_STORE = { "cache-control": "private, no-store" };

/** @param {string} message */
export const invalid = (message) => new FormationError("invalid_request", message, { status: 400 });

/** @param {Request} request @param {number} maxBytes @returns {Promise<Record<string, any>>} */
export async function readObject(request, maxBytes) {
  // A form on another site cannot send this type, so the check also stops cross-site requests.
  if (!request.headers.get("content-type")?.toLowerCase().startsWith("application/json")) {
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
 * Answers with a stream's text. Its first outcome decides the status, and the reader's leaving closes it.
 * @param {Stream<string, Error> | Stream<string, FormationError>} stream
 * @param {{ headers?: Record<string, string>, interrupted?: string, heartbeatMs?: number }} [options]
 *   `interrupted` is the last text when the stream does not reach its natural end.
 *   `heartbeatMs` is only for a stream that yields whole frames.
 */
export async function eventStream(stream, { headers, interrupted = "", heartbeatMs } = {}) {
  const { value: first } = await stream.next();
  if (first?.kind === "expectedError") throw first.error;
  if (first?.kind === "unexpectedFailure") throw first.failure.cause;
  if (first?.kind !== "success")
    throw new FormationError("unavailable", "The app is shutting down.", { status: 503 });
  const encoder = new TextEncoder();
  let readerLeft = false;
  /** @type {ReturnType<typeof setInterval> | undefined} */
  let heartbeats;
  const body = new ReadableStream(
    {
      start: (controller) => controller.enqueue(encoder.encode(first.value)),
      async pull(controller) {
        const beat = () => controller.enqueue(encoder.encode(": heartbeat\n\n"));
        if (heartbeatMs) heartbeats = setInterval(beat, heartbeatMs);
        const { value: outcome } = await stream.next().finally(() => clearInterval(heartbeats));
        if (readerLeft) return;
        if (outcome)
          controller.enqueue(encoder.encode(outcome.kind === "success" ? outcome.value : interrupted));
        if (outcome?.kind !== "success") controller.close();
      },
      cancel() {
        readerLeft = true;
        clearInterval(heartbeats);
        return stream.close();
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, { headers: { ...SSE_HEADERS, ...headers } });
}
