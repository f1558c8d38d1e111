// The browser's entry. It speaks to the app's own proxy and never sees a secret.
import { valueOf } from "./arguments.js";
import { ClientScope } from "./conversation.js";
import { checkLinkOptions, Link } from "./link.js";
import { PageLink } from "./page-link.js";

export { Conversation } from "./conversation.js";
export { FormationError } from "./errors.js";
export { MAX_FILE_BYTES } from "./files.js";
export { expectedError, Scope, Stream, success } from "./lifecycle.js";
export { closeMarkdown } from "./markdown.js";
export {
  answerOf,
  cardOf,
  exchangesOf,
  filesOf,
  isFinished,
  OutOfStep,
  reduce,
  sentId,
  sourcesOf,
  textOf,
} from "./state.js";

/** @typedef {import("./state.js").State} State */
/** @typedef {import("./state.js").Message} Message */
/** @typedef {import("./state.js").FilePart} FilePart */
/** @typedef {import("./state.js").SourcePart} SourcePart */
/** @typedef {import("./state.js").DataPart} DataPart */
/** @typedef {import("./state.js").Run} Run */
/** @typedef {import("./state.js").Input} Input */
/** @typedef {import("./state.js").ConfirmationInput} ConfirmationInput */
/** @typedef {import("./state.js").ClientToolInput} ClientToolInput */
/** @typedef {import("./state.js").SignInInput} SignInInput */
/** @typedef {import("./conversation.js").InputAnswer} InputAnswer */
/** @typedef {import("./conversation.js").ConversationPage} ConversationPage */
/** @typedef {import("./state.js").Answer} Answer */
/** @typedef {import("./state.js").Exchange} Exchange */
/** @typedef {import("./state.js").FeedEvent} FeedEvent */
/** @typedef {import("./feed.js").Update} Update */
/** @typedef {Record<string, string>} HeaderValues */

/**
 * `conversation(url)` takes the URL at which the app proxies that conversation, and `conversations(url)` any such URL.
 * @extends {ClientScope<string | URL>}
 */
export class BrowserClient extends ClientScope {
  /**
   * @param {import("./conversation.js").ClientOptions
   *   & { headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>), hiddenPollMs?: number }} [options]
   *   A `headers` function is called for each request, for tokens that expire.
   *   A hidden page holds no stream, and catches up every `hiddenPollMs`.
   */
  constructor({ headers = {}, hiddenPollMs, signal, onFailure, ...options } = {}) {
    checkLinkOptions(options);
    // A worker, React Native or a server that renders the page has no document.
    const Transport = globalThis.document ? PageLink : Link;
    super(
      (url) =>
        new Transport(
          async (operation, fields) => ({
            url,
            headers: await valueOf(headers),
            body: JSON.stringify({ operation, ...fields }),
          }),
          { ...options, hiddenPollMs, proxyUrl: url },
        ),
      { signal, onFailure },
    );
  }
}
