import { FormationError } from "./errors.js";
import { expectedError, success } from "./lifecycle.js";
import { eventStream, invalid, NO_STORE, readObject, refuse } from "./serving.js";

/** @import { Conversation } from "./conversation.js" */
/** @import { Operation } from "./link.js" */

// All that a browser may choose. The conversation and the actor are the app's to say.
const FIELDS = {
  send: ["message_id", "text"],
  snapshot: ["limit", "before"],
  stream: ["after_sequence"],
  cancel: ["run_id"],
};
const MAX_BODY_BYTES = 2 ** 20;

/**
 * Answers one request of a `BrowserClient`. The upstream subscription ends when the browser's connection does.
 * @param {Request} request @param {Conversation} conversation Opened for the logged-in user.
 * @returns {Promise<Response>}
 */
export async function proxy(request, { link, scope }) {
  try {
    const body = await readObject(request, MAX_BODY_BYTES);
    /** @type {Operation} */
    const operation = body.operation;
    if (!Object.keys(FIELDS).includes(operation))
      throw invalid("operation must be send, snapshot, stream or cancel.");
    const fields = Object.fromEntries(FIELDS[operation].map((name) => [name, body[name]]));
    if (operation !== "stream") {
      const status = operation === "snapshot" ? 200 : 202;
      return Response.json(await link.json(operation, fields), { status, headers: NO_STORE });
    }
    return await eventStream(
      scope.stream(async function* ({ signal }) {
        try {
          for await (const text of link.read(operation, fields, signal)) yield success(text);
        } catch (error) {
          if (!(error instanceof FormationError)) throw error;
          yield expectedError(error);
        }
      }, request),
    );
  } catch (error) {
    return refuse(error);
  }
}
