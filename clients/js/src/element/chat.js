// One conversation. Actions only ask, and what is shown comes back through the feed, so a reload shows the same.
import { filesOf, isFinished, sentId, textOf } from "../browser.js";
import { pause } from "../lifecycle.js";
import { isQuestion, runCalls } from "./client-tools.js";
import { Draft, questionsIn } from "./draft.js";
import { Outbox } from "./outbox.js";
import { codeIn, useCode } from "./sign-in.js";
import { inTab } from "./storage.js";

/** @import { Account, App } from "./app.js" */
/** @import { InputAnswer } from "../conversation.js" */
/** @import { Message, Run, State } from "../state.js" */

const FIRST_WINDOW = 100;
const REFUSED_PAUSE_MS = 3000;
const LONGEST_TEXT = 100_000;
const LONGEST_COMMENT = 10_000;

/** A chat's title and its place in the list change with its latest message. @param {State} state */
const latest = ({ messages }) => messages.findLast(({ status }) => status === "complete")?.id;

export class Chat {
  /** @type {State | undefined} */
  state;
  /** Why there is no feed. */
  refusal = "";
  isReconnecting = false;
  #limit = FIRST_WINDOW;
  /** @type {AbortController | undefined} */
  #watching;
  #awaitsUploads = false;

  /** @param {App} app @param {Account} account @param {string} key */
  constructor(app, account, key) {
    this.app = app;
    this.account = account;
    this.key = key;
    this.url = app.urlOf(key);
    this.storagePrefix = `${account.storagePrefix}${this.url}:`;
    this.signal = account.signal;
    this.conversation = account.client.conversation(this.url);
    this.draft = new Draft(this);
    this.outbox = new Outbox(this);
  }

  /** @param {string} name */
  recall(name) {
    return inTab.read(this.storagePrefix + name);
  }

  /** @param {string} name @param {unknown} [value] */
  keep(name, value) {
    if (!this.signal.aborted) inTab.write(this.storagePrefix + name, value);
  }

  forget() {
    this.account.chats.delete(this.key);
    inTab.forget((name) => name.startsWith(this.storagePrefix));
  }

  /** A feed that was refused is asked for again, so that the chat comes back once access is mended. */
  async watch() {
    this.#watching?.abort();
    const signal = AbortSignal.any([this.signal, (this.#watching = new AbortController()).signal]);
    const onStatus = (/** @type {string} */ status) => this.#setLink(status === "live");
    while (!signal.aborted) {
      for await (const outcome of this.conversation.watch({ limit: this.#limit, signal, onStatus })) {
        if (outcome.kind === "success") this.#show(outcome.value);
        else if (outcome.kind !== "cancelled")
          this.#shut(outcome.kind === "expectedError" ? outcome.error : outcome.failure);
      }
      await pause(REFUSED_PAUSE_MS, signal);
    }
  }

  leave() {
    this.#watching?.abort();
    this.state = undefined;
  }

  showEarlier() {
    this.#limit *= 2;
    this.watch();
  }

  /** @param {boolean} isLive */
  #setLink(isLive) {
    const wasLost = this.isReconnecting || this.refusal;
    this.isReconnecting = !isLive;
    if (isLive) this.refusal = "";
    // A stream also ends when someone else logs in, and the next one is theirs.
    if (isLive) this.app.login?.check();
    if (isLive && wasLost) {
      this.app.problem = "";
      this.account.list.load();
    }
    this.app.screen.draw();
  }

  /** The reader has lost access, so the text goes too. @param {unknown} error */
  #shut(error) {
    if (!this.refusal) this.account.list.load();
    Object.assign(this, { state: undefined, isReconnecting: false, refusal: this.app.explain(error) });
    this.app.screen.draw();
  }

  /** @param {State} state */
  #show(state) {
    if (this.state && latest(state) !== latest(this.state)) this.app.chatsChanged();
    this.state = state;
    this.outbox.settle(state);
    // One with no feed has an empty snapshot, which says nothing about what is being edited.
    if (!this.refusal) this.draft.followEdit(state);
    runCalls(this);
    this.app.screen.drawSoon();
  }

  /** The run that Stop stops. Those queued behind it go on. */
  get answering() {
    return this.state?.runs.find((run) => !isFinished(run));
  }

  get pending() {
    return this.state?.inputs.filter(({ status }) => status === "pending") ?? [];
  }

  /** The confirmation that a message would decline. */
  get confirmation() {
    return this.draft.edit ? undefined : this.pending.find((input) => input.kind === "confirmation");
  }

  /** The question that the box answers. */
  get question() {
    if (this.draft.edit || this.draft.files.length || this.app.element.tools?.ask_user) return undefined;
    return this.pending.find(isQuestion);
  }

  /** Sends what is in the box. @param {"interrupt"} [ifBusy] */
  async submit(ifBusy) {
    const { app, draft } = this;
    app.change({ problem: "" });
    if (this.#awaitsUploads) return;
    if (draft.isUploading) {
      this.#awaitsUploads = true;
      const arrived = await draft.uploadsArrive();
      this.#awaitsUploads = false;
      if (!arrived) return;
    }
    if (!draft.hasContent) return;
    const { confirmation, question } = this;
    const text = draft.text.trim();
    const code = codeIn(text);
    if (code) return (draft.clear(), useCode(this, code));
    if ([...text].length > LONGEST_TEXT)
      return app.change({ problem: app.say("tooLong", { count: LONGEST_TEXT.toLocaleString() }) });
    if (question) {
      const answer = () =>
        this.conversation.respond(question.id, { value: text }).then(() => draft.drop(text));
      return app.attempt(answer);
    }
    const act = () => {
      this.outbox.send({ text, files: draft.files, edit: draft.edit, ifBusy });
      draft.clear();
    };
    if (!confirmation) return act();
    const title = app.say("declineTitle", confirmation);
    app.change({ dialog: { title, note: app.say("declineNote"), verb: "declineAndSend", act } });
  }

  /** @param {Message} question @param {Run} run */
  regenerate(question, run) {
    const { app } = this;
    const attachments = filesOf(question).map((file) => file.attachmentId);
    // The id follows from the run, so a second press or a second tab starts no second answer.
    const options = {
      messageId: `after-${run.id}`,
      replaces: sentId(question.id),
      attachments,
      signal: this.signal,
    };
    const act = () => {
      this.keep("asked", options.messageId);
      app.screen.scrollToEnd();
      return this.conversation.send(textOf(question), options);
    };
    if (this.state && question === questionsIn(this.state).at(-1)) return app.attempt(act);
    app.change({
      dialog: { title: app.say("regenerateTitle"), note: app.say("regenerateNote"), verb: "regenerate", act },
    });
  }

  /** @param {Run} run */
  stop(run) {
    this.app.attempt(() => this.conversation.stop(run.id, { signal: this.signal }));
  }

  /** @param {string} inputId @param {InputAnswer} answer */
  respond(inputId, answer) {
    this.app.attempt(() => this.conversation.respond(inputId, { ...answer, signal: this.signal }));
  }

  /** @param {Message} reply @param {"up" | "down"} rating */
  rate(reply, rating) {
    this.app.attempt(() =>
      this.conversation.rate(reply.id, rating === reply.rating ? null : rating, { signal: this.signal }),
    );
  }

  /** @param {Message} reply */
  comment({ id, rating }) {
    const act = (/** @type {string} */ comment) =>
      this.conversation.rate(id, rating ?? null, { comment, signal: this.signal });
    const field = { value: "", maxLength: LONGEST_COMMENT };
    this.app.change({ dialog: { title: this.app.say("commentTitle"), verb: "save", field, act } });
  }
}
