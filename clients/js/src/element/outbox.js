// Messages that the feed does not show yet. Each keeps its id, so that sending it again starts no second run.
import { sentId } from "../browser.js";
import { randomId } from "../lifecycle.js";

/** @import { Chat } from "./chat.js" */
/** @import { Content } from "./draft.js" */
/** @import { State } from "../state.js" */
/** @typedef {Content & { id: string, ifBusy?: "interrupt", problem?: string, isAccepted?: boolean }} Unsent */

// An accepted message stays in view until the feed has it, unless it was replaced first.
const FEED_PATIENCE_MS = 5000;

export class Outbox {
  #chat;
  #queue = Promise.resolve();

  /** @param {Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    /** @type {Unsent[]} */
    this.messages = chat.recall("unsent") ?? [];
    for (const message of this.messages) if (!message.problem) this.transmit(message);
  }

  /** @param {Omit<Unsent, "id">} content */
  send(content) {
    const message = { ...content, id: randomId() };
    this.messages.push(message);
    this.#chat.app.screen.scrollToEnd();
    this.transmit(message);
  }

  /** One at a time, so that they arrive in order. @param {Unsent} message */
  transmit(message) {
    const chat = this.#chat;
    message.problem = undefined;
    this.#changed();
    this.#queue = this.#queue.then(async () => {
      const { id: messageId, text, files, edit, ifBusy } = message;
      const content = {
        replaces: edit && sentId(edit.id),
        attachments: files.map((file) => file.attachmentId),
      };
      try {
        chat.keep("asked", messageId);
        await chat.conversation.send(text, { ...content, messageId, ifBusy, signal: chat.signal });
        message.isAccepted = true;
        setTimeout(() => this.discard(message), FEED_PATIENCE_MS);
        if (chat !== chat.app.chat) chat.app.chatsChanged();
        else if (chat.refusal) chat.watch();
      } catch (/** @type {any} */ error) {
        if (!chat.signal.aborted && this.messages.includes(message)) this.#fail(message, error);
      }
      this.#changed();
    });
  }

  /** @param {Unsent} message @param {{ code?: string }} error */
  #fail(message, error) {
    const { app } = this.#chat;
    if (error.code === "message_conflict") message.id = randomId();
    if (error.code !== "not_found" || !message.edit) return void (message.problem = app.explain(error));
    // In the box, the edit finds the message that has taken its target's place.
    this.takeBack(message);
    app.change({ problem: `${app.say("notSent")} ${app.explain(error)}` });
  }

  /** @param {Unsent} message */
  takeBack(message) {
    this.discard(message);
    this.#chat.draft.restore(message);
  }

  /** @param {Unsent} message */
  discard(message) {
    if (!this.messages.includes(message)) return;
    this.messages = this.messages.filter((other) => other !== message);
    this.#changed();
  }

  /** A message that is in the feed did arrive, whatever became of the response. @param {State} state */
  settle({ messages }) {
    for (const message of this.messages)
      if (messages.some(({ id }) => id === `message:${message.id}`)) this.discard(message);
  }

  #changed() {
    const unsent = this.messages.filter(({ isAccepted }) => !isAccepted);
    this.#chat.keep("unsent", unsent.length ? unsent : undefined);
    this.#chat.app.screen.draw();
  }
}
