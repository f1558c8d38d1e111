import { asId, asTime, refuseOthers } from "./arguments.js";
import { FormationError } from "./errors.js";
import { answers, states, updates } from "./feed.js";
import { fileUrl, MAX_FILE_BYTES, toBase64, tooLarge } from "./files.js";
import { randomId, Scope } from "./lifecycle.js";
import { isFinished } from "./state.js";

/** @import { Id } from "./arguments.js" */
/** @import { FeedOptions, Update } from "./feed.js" */
/** @import { Failure, Stream } from "./lifecycle.js" */
/** @import { Link, LinkOptions } from "./link.js" */
/** @import { Answer, Input, State } from "./state.js" */
/** @typedef {{ signal?: AbortSignal }} Abortable */
/** @typedef {LinkOptions & Abortable & { onFailure?: (failure: Failure) => void }} ClientOptions */
/**
 * @typedef {object} ClientTool A tool that the reader's side runs. The model's call of it becomes an input.
 * @property {string} name
 * @property {string} [description]
 * @property {Record<string, unknown>} [parameters] The JSON Schema of the arguments, an object.
 */
/**
 * A confirmation takes `approved`, and a client tool a JSON `value` or an `error`.
 * A sign-in takes its code as `value`, or `approved: false`.
 * @typedef {{ approved: boolean, value?: never, error?: never }
 *   | { value: unknown, approved?: never, error?: never }
 *   | { error: string, approved?: never, value?: never }} InputAnswer
 */
/**
 * @typedef {object} SendOptions
 * @property {Id} [messageId] Sending the same one again starts no second run.
 * @property {Record<string, unknown>} [context] What the app knows. A proxy refuses it from a browser.
 * @property {Id} [replaces] An earlier `messageId`. That exchange and all later ones are removed for good.
 * @property {"queue" | "reject" | "interrupt"} [ifBusy]
 * @property {string[]} [attachments] Ids from `upload`, or the `attachmentId`s of an earlier message's files.
 * @property {"user" | "app"} [role] No reader sees an `app` message, so the agent speaks first. A proxy refuses a role.
 * @property {readonly ClientTool[]} [clientTools] Offered to this run alone. A proxy refuses them from a browser.
 */
/**
 * @typedef {object} PostedMessage
 * @property {"user" | "agent" | "staff" | "app"} role
 * @property {string} [text] Only a message with files can do without.
 * @property {Id} [messageId]
 * @property {string | null} [authorName]
 * @property {Date | string | null} [createdAt] A string needs a time zone. It is shown, and never sets the order.
 * @property {string[]} [attachments]
 */
/**
 * @typedef {object} ConversationPage
 * @property {{ conversation_key: string, title: string, created_at: string, updated_at: string }[]} conversations
 * @property {string | null} next The `cursor` of the next page.
 */

/** @param {PostedMessage} message */
function asJson({ messageId, role, text, authorName, createdAt, attachments, ...others }) {
  refuseOthers(others);
  return {
    message_id: asId(messageId ?? randomId()),
    role,
    text,
    author_name: authorName,
    created_at: asTime(createdAt),
    attachments,
  };
}

/** One reader's view of one conversation. It holds no connection until a stream is read. */
export class Conversation {
  /** @param {Scope} scope @param {Link} link */
  constructor(scope, link) {
    /** Owns the streams started here. */
    this.scope = scope;
    /** The HTTP requests themselves, for proxies. */
    this.link = link;
  }

  /**
   * @param {string} text @param {Abortable & SendOptions} [options]
   * @returns {Promise<{ message_id: string, run_id: string | null, duplicate: boolean }>} No run starts while paused.
   */
  async send(
    text,
    {
      messageId = randomId(),
      context,
      replaces,
      ifBusy,
      attachments,
      role,
      clientTools,
      signal,
      ...others
    } = {},
  ) {
    refuseOthers(others);
    if (attachments?.length === 0) attachments = undefined;
    return this.link.call(
      "send",
      {
        message_id: asId(messageId),
        text,
        context,
        replaces: asId(replaces),
        if_busy: ifBusy,
        attachments,
        role,
        client_tools: clientTools?.length === 0 ? undefined : clientTools,
      },
      signal,
    );
  }

  /**
   * Appends 1 to 200 messages, all or none, and starts no run. A known `messageId` is a duplicate. Not for a browser.
   * @param {Iterable<PostedMessage>} messages @param {Abortable} [options]
   * @returns {Promise<{ posted: number, duplicates: number }>}
   */
  async post(messages, { signal, ...others } = {}) {
    refuseOthers(others);
    return this.link.call("post", { messages: [...messages].map(asJson) }, signal);
  }

  /**
   * Leaves the conversation to people. Unfinished runs are cancelled, and a message starts none. Not for a browser.
   * @param {Abortable} [options]
   */
  async pause({ signal, ...others } = {}) {
    refuseOthers(others);
    await this.link.call("pause", { paused: true }, signal);
  }

  /** The agent answers again, from the next message on. Not for a browser. @param {Abortable} [options] */
  async resume({ signal, ...others } = {}) {
    refuseOthers(others);
    await this.link.call("pause", { paused: false }, signal);
  }

  /**
   * Returns an id for `send`'s `attachments`. The server judges the type by the content.
   * @param {Blob & { name?: string }} file @param {Abortable & { name?: string }} [options] @returns {Promise<string>}
   */
  async upload(file, { name = file.name || "file", signal, ...others } = {}) {
    refuseOthers(others);
    if (file.size > MAX_FILE_BYTES) throw tooLarge(MAX_FILE_BYTES);
    const fields = { name, media_type: file.type || "application/octet-stream", data: await toBase64(file) };
    return (await this.link.call("upload", fields, signal)).attachment_id;
  }

  /** @param {string} attachmentId @param {Abortable} [options] @returns {Promise<Blob>} */
  async readFile(attachmentId, { signal, ...others } = {}) {
    refuseOthers(others);
    return (await this.link.retrying(() => this.link.file(attachmentId, signal), signal)).blob;
  }

  /** Where the app's proxy serves a file, for an `<img>` or a link. @param {string} attachmentId */
  fileUrl(attachmentId) {
    if (!this.link.proxyUrl) throw new TypeError("Only a BrowserClient's files have a URL. Use readFile.");
    return fileUrl(this.link.proxyUrl, attachmentId);
  }

  /**
   * Answers an input. The first answer stands, and a different one rejects with `already_decided`.
   * @param {string} inputId @param {Abortable & InputAnswer} answer @returns {Promise<Input>}
   */
  async respond(inputId, answer) {
    let { approved, value, error, signal, ...others } = answer;
    refuseOthers(others);
    // A tool that returns nothing has answered all the same.
    if ("value" in answer && approved === undefined && error === undefined) value ??= null;
    if ([approved, value, error].filter((each) => each !== undefined).length !== 1)
      throw new TypeError("respond takes exactly one of approved, value and error.");
    return (await this.link.call("respond", { input_id: inputId, approved, value, error }, signal)).input;
  }

  /**
   * @param {string} messageId A reply's id in the feed. @param {"up" | "down" | null} rating Null takes it back.
   * @param {Abortable & { comment?: string }} [options]
   */
  async rate(messageId, rating, { comment, signal, ...others } = {}) {
    refuseOthers(others);
    await this.link.call("rate", { message_id: messageId, rating, comment }, signal);
  }

  /** @param {string} title @param {Abortable} [options] */
  async rename(title, { signal, ...others } = {}) {
    refuseOthers(others);
    await this.link.call("rename", { title }, signal);
  }

  /** @param {Abortable} [options] */
  async erase({ signal, ...others } = {}) {
    refuseOthers(others);
    await this.link.call("erase", {}, signal);
  }

  /** @param {Abortable & { limit?: number, before?: string }} [options] @returns {Promise<State>} */
  async snapshot({ limit, before, signal, ...others } = {}) {
    refuseOthers(others);
    return this.link.call("snapshot", { limit, before }, signal);
  }

  /**
   * Stops one run, or with no `runId` every unfinished one.
   * @param {string | null} [runId] @param {Abortable} [options] @returns {Promise<{ run_id: string, status: string }[]>}
   */
  async stop(runId, { signal, ...others } = {}) {
    refuseOthers(others);
    if (runId != null) return [await this.link.call("cancel", { run_id: runId }, signal)];
    const { runs } = await this.snapshot({ limit: 1, signal });
    const stopped = [];
    // Newest first, or a queued run would start as the one before it stops.
    for (const run of runs.toReversed())
      if (!isFinished(run)) stopped.push(...(await this.stop(run.id, { signal })));
    return stopped;
  }

  /**
   * Every event after `after`, in order. A snapshot comes first if there is no `after`, and whenever one is needed.
   * @param {FeedOptions & { after?: number }} [options] @returns {Stream<Update, FormationError>}
   */
  subscribe({ after, limit, onStatus, signal, ...others } = {}) {
    refuseOthers(others);
    return this.scope.stream((own) => updates(this.link, { after, limit, onStatus, ...own }), { signal });
  }

  /** The conversation's state, now and after each change. @param {FeedOptions} [options] @returns {Stream<State, FormationError>} */
  watch({ limit, onStatus, signal, ...others } = {}) {
    refuseOthers(others);
    return this.scope.stream((own) => states(this.link, { limit, onStatus, ...own }), { signal });
  }

  /**
   * One run and its reply so far, until the run has finished.
   * @param {string | null} runId @param {Omit<FeedOptions, "limit">} [options] @returns {Stream<Answer, FormationError>}
   */
  follow(runId, { onStatus, signal, ...others } = {}) {
    refuseOthers(others);
    return this.scope.stream((own) => answers(this.link, runId, { onStatus, ...own }), { signal });
  }

  /**
   * Waits for a run's final text. If there is none, the code says why, such as `conversation_paused`.
   * @param {string | null} runId @param {Abortable} [options] @returns {Promise<string>}
   */
  async reply(runId, { signal, ...others } = {}) {
    refuseOthers(others);
    for await (const outcome of this.follow(runId, { signal })) {
      if (outcome.kind === "expectedError") throw outcome.error;
      if (outcome.kind === "unexpectedFailure") throw outcome.failure.cause;
      if (outcome.kind === "cancelled") break;
      const { run, text } = outcome.value;
      if (run.status === "completed") return text;
      if (run.status === "cancelled")
        throw new FormationError("run_cancelled", "The run was stopped.", { status: 409 });
      if (run.status === "failed") {
        throw new FormationError("run_failed", `The run failed: ${run.error?.code}.`, {
          status: 409,
          reason: run.error?.reason,
        });
      }
    }
    signal?.throwIfAborted();
    throw new DOMException("The client or scope was closed before the run finished.", "AbortError");
  }
}

/**
 * A scope in which conversations can be opened.
 * @template Address
 * @template [Owner=Address] Says whose conversations to list.
 */
export class ClientScope extends Scope {
  #connect;

  /** @param {(address: Address | Owner) => Link} connect @param {ConstructorParameters<typeof Scope>[0]} options */
  constructor(connect, options) {
    super(options);
    this.#connect = connect;
  }

  /** @param {Address} address */
  conversation(address) {
    return new Conversation(this, this.#connect(address));
  }

  /**
   * One user's conversations, the latest activity first.
   * @param {Owner} owner @param {Abortable & { keyPrefix?: string, limit?: number, cursor?: string | null }} [options]
   * @returns {Promise<ConversationPage>}
   */
  async conversations(owner, { keyPrefix, limit, cursor, signal, ...others } = {}) {
    refuseOthers(others);
    return this.#connect(owner).call("list", { key_prefix: keyPrefix, limit, cursor }, signal);
  }

  /** Closing the new scope closes its streams and no others. @param {Abortable} [options] @returns {ClientScope<Address, Owner>} */
  scope({ signal, ...others } = {}) {
    refuseOthers(others);
    return new ClientScope(this.#connect, { parent: this, signal });
  }
}
