// The user's chats. Formation keeps the list and the titles, so the app needs no table for them.

/** @import { Account, App } from "./app.js" */
/** @typedef {{ key: string, title: string }} Listed */

const LONGEST_TITLE = 200;

export class ChatList {
  /** @type {Listed[] | undefined} */
  chats;
  hasMore = false;
  problem = "";
  #pages = 1;
  /** @type {AbortController | undefined} */
  #loading;

  /** @param {App} app @param {Account} account */
  constructor(app, account) {
    this.app = app;
    this.account = account;
  }

  async load() {
    const { app, account } = this;
    this.#loading?.abort();
    if (!app.chat || !app.allows("list")) return void (this.chats = undefined);
    const signal = AbortSignal.any([account.signal, (this.#loading = new AbortController()).signal]);
    // Not the open chat's, whose key may be one that the proxy refuses.
    const url = app.urlOf(app.firstKey);
    /** @type {Listed[]} */
    const chats = [];
    /** @type {string | null | undefined} */
    let cursor;
    try {
      for (let left = this.#pages; left && cursor !== null; left--) {
        const { conversations, next } = await account.client.conversations(url, { cursor, signal });
        for (const { conversation_key: key, title } of conversations)
          chats.push({ key, title: title || app.say("untitled") });
        cursor = next;
      }
      Object.assign(this, { chats, hasMore: Boolean(cursor), problem: "" });
    } catch (/** @type {any} */ error) {
      if (signal.aborted || (error.transient && this.chats)) return;
      Object.assign(this, { chats: undefined, hasMore: false, problem: app.explain(error) });
    }
    app.screen.draw();
  }

  showMore() {
    this.#pages++;
    this.load();
  }

  /** @param {Listed} chat */
  rename({ key, title }) {
    const { app, account } = this;
    const act = async (/** @type {string} */ chosen) => {
      await account.client.conversation(app.urlOf(key)).rename(chosen, { signal: account.signal });
      app.chatsChanged();
    };
    const field = { value: title, maxLength: LONGEST_TITLE };
    app.change({ dialog: { title: app.say("renameTitle"), verb: "save", field, act } });
  }

  /** @param {Listed} chat */
  erase({ key, title }) {
    const { app, account } = this;
    const act = async () => {
      await account.client.conversation(app.urlOf(key)).erase({ signal: account.signal });
      account.chats.get(key)?.forget();
      if (key === app.chat?.key) app.open(undefined, { replace: true });
      app.chatsChanged();
    };
    app.change({
      dialog: { title: app.say("eraseTitle", { title }), note: app.say("eraseNote"), verb: "erase", act },
    });
  }
}
