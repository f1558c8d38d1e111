// One element's state: the login, the chat that is open, and what is asked of the user. The views draw it.
import { BrowserClient, textOf } from "../browser.js";
import { randomId } from "../lifecycle.js";
import { Chat } from "./chat.js";
import { ChatList } from "./chat-list.js";
import { Login } from "./login.js";
import { finishSignIn, takeReturnedCode } from "./sign-in.js";
import { handTabTo, inTab, prefixOf } from "./storage.js";
import { wordFor, WORDS } from "./words.js";

/** @import { FormationChat } from "./api.js" */
/** @import { Word } from "./words.js" */
/**
 * @typedef {object} Dialog It stays open, with what was typed, for as long as `act` fails.
 * @property {string} title
 * @property {string} [note]
 * @property {Word} verb
 * @property {{ value: string, maxLength: number }} [field]
 * @property {(text: string) => unknown} act
 * @property {string} [problem]
 * @property {boolean} [isBusy]
 */

const CHAT_PARAMETER = "chat";
const AROUND_THE_KEY = /^([^?]*\/)([^/?]+)(\/?(?:\?.*)?)$/;
const KEY = /^(?!\.+$)[^/\\]+$/;

/** All that belongs to one user. It is dropped whole when their login ends. */
export class Account {
  /** @type {Map<string, Chat>} One that is left goes on sending and uploading. */
  chats = new Map();
  ending = new AbortController();

  /** @param {App} app @param {Login} login @param {string} user */
  constructor(app, login, user) {
    this.user = user;
    this.signal = AbortSignal.any([app.signal, this.ending.signal]);
    this.client = new BrowserClient({ fetch: login.fetch, signal: this.signal });
    this.list = new ChatList(app, this);
    this.storagePrefix = prefixOf(user);
  }
}

export class App {
  /** @type {Account | undefined} */
  account;
  /** @type {Chat | undefined} */
  chat;
  /** @type {Dialog | undefined} */
  dialog;
  /** @type {Login | undefined} */
  login;
  /** @type {BroadcastChannel | undefined} */
  #tabs;
  /** @type {string[]} What `src` has before the chat's key, the key, and what follows. */
  #address = [];
  #pageTitle = document.title;
  /** @type {string | undefined} */
  #ownTitle;
  problem = "";
  isDrawerOpen = false;
  isDropping = false;

  /**
   * @param {FormationChat} element @param {AbortSignal} signal
   * @param {{ draw(): void, drawSoon(): void, focusBox(): void, scrollToEnd(): void }} screen
   */
  constructor(element, signal, screen) {
    this.element = element;
    this.signal = signal;
    this.screen = screen;
  }

  /** With no `src` the element only shows the `state` that it is given. */
  start() {
    const { signal, element } = this;
    if (!element.src || signal.aborted) return;
    const src = new URL(element.src, document.baseURI).href;
    this.#address = AROUND_THE_KEY.exec(src)?.slice(1) ?? [];
    takeReturnedCode();
    this.login = new Login(element, src, signal, () => this.#followLogin());
    this.#tabs = new BroadcastChannel(`formation:${this.#address[0]}`);
    const refresh = () => document.hidden || this.refresh();
    this.#tabs.onmessage = refresh;
    signal.addEventListener("abort", () => (this.#tabs?.close(), this.#setTitle("")));
    addEventListener("focus", refresh, { signal });
    addEventListener("online", refresh, { signal });
    document.addEventListener("visibilitychange", refresh, { signal });
    addEventListener("popstate", () => element.embedded || this.#show(this.#wantedKey()), { signal });
    // Back may bring the page out of a cache after a logout, so it goes in empty.
    addEventListener("pagehide", () => this.#leaveAccount(), { signal });
    addEventListener("pageshow", ({ persisted }) => persisted && refresh(), { signal });
    this.login.check();
  }

  async refresh() {
    const { account } = this;
    await this.login?.check();
    if (account === this.account) await account?.list.load();
  }

  #followLogin() {
    const { login, account } = this;
    const user = login?.session?.user;
    // A server that cannot be reached has said nothing about the login.
    const isRefused = login?.refusal?.transient === false;
    if (isRefused && !this.element.hasAttribute("keep-drafts")) handTabTo(this.#address[0], undefined);
    if (user !== account?.user) {
      this.#leaveAccount();
      if (login && user) this.#enter(new Account(this, login, user));
      else this.emit("formation-logout");
    }
    this.screen.draw();
  }

  /** @param {Account} account */
  #enter(account) {
    handTabTo(this.#address[0], account.user);
    this.account = account;
    this.#show(this.#wantedKey());
    this.chatsChanged();
    finishSignIn(this, account);
  }

  #leaveAccount() {
    this.account?.ending.abort();
    this.account = this.chat = this.dialog = undefined;
    this.problem = "";
    this.isDrawerOpen = false;
    this.screen.draw();
  }

  get #openChatName() {
    return `${this.account?.storagePrefix}open:${this.#address.join("")}`;
  }

  #wantedKey() {
    const inAddress = new URLSearchParams(location.search).get(CHAT_PARAMETER);
    const chosen = this.element.embedded ? inTab.read(this.#openChatName) : inAddress;
    return chosen && KEY.test(chosen) && this.allows("list") ? chosen : this.firstKey;
  }

  get firstKey() {
    return decodeURIComponent(this.#address[1]);
  }

  /** @param {string} key */
  #show(key) {
    const { account } = this;
    if (!account || key === this.chat?.key) return;
    this.chat?.leave();
    this.chat = account.chats.get(key) ?? new Chat(this, account, key);
    account.chats.set(key, this.chat);
    this.problem = "";
    this.dialog = undefined;
    this.chat.watch();
    this.screen.scrollToEnd();
    this.screen.draw();
  }

  /** Opens a chat, or with no key a new one. @param {string} [key] */
  open(key = randomId().slice(0, 16), { replace = false } = {}) {
    if (this.element.embedded) inTab.write(this.#openChatName, key);
    else if (key !== this.chat?.key)
      history[replace ? "replaceState" : "pushState"](history.state, "", this.linkTo(key));
    this.isDrawerOpen = false;
    this.#show(key);
    this.screen.focusBox();
  }

  /** @param {string} key */
  linkTo(key) {
    const url = new URL(location.href);
    url.searchParams.set(CHAT_PARAMETER, key);
    return url.href;
  }

  /** @param {string} key */
  urlOf(key) {
    return this.#address[0] + encodeURIComponent(key) + this.#address[2];
  }

  chatsChanged() {
    if (this.signal.aborted) return;
    this.#tabs?.postMessage(null);
    this.account?.list.load();
  }

  get title() {
    const listed = this.account?.list.chats?.find(({ key }) => key === this.chat?.key);
    const first = this.chat?.state?.messages.find(({ actor }) => actor.kind === "user");
    return listed?.title ?? textOf(first).slice(0, 80);
  }

  showTitle() {
    if (this.login) this.#setTitle(this.element.embedded ? "" : this.title);
  }

  /** @param {string} title */
  #setTitle(title) {
    if (document.title !== this.#ownTitle) this.#pageTitle = document.title;
    const whole = [title, this.#pageTitle].filter(Boolean).join(" · ");
    if (whole !== document.title) document.title = whole;
    this.#ownTitle = document.title;
  }

  get state() {
    return this.element.state;
  }

  /** @param {string} name */
  allows(name) {
    return Boolean(this.account && this.login?.session?.allow.includes(name));
  }

  /** @param {Word} word @param {Record<string, unknown>} [values] @returns {string} */
  say(word, values = {}) {
    const text = this.element.words?.[word] ?? WORDS[word] ?? word;
    return text.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
  }

  /** @param {any} error @returns {string} */
  explain(error) {
    const word = wordFor(error);
    if (word === "internal") console.error(error);
    // Without the name of the field, which is the protocol's.
    return word ? this.say(word) : error.message.replace(/^[a-z_.\d]+: /, "");
  }

  /** Does what the user asked for, and says why if that fails. @param {() => unknown} action */
  async attempt(action) {
    const { chat } = this;
    this.change({ problem: "" });
    try {
      await action();
    } catch (error) {
      if (chat === this.chat) this.change({ problem: this.explain(error) });
    }
  }

  /** @param {Partial<Pick<App, "problem" | "dialog" | "isDrawerOpen" | "isDropping">>} changes */
  change(changes) {
    Object.assign(this, changes);
    this.screen.draw();
  }

  /** @param {string} text */
  async acceptDialog(text) {
    const { dialog } = this;
    if (!dialog || dialog.isBusy) return;
    dialog.isBusy = true;
    try {
      await dialog.act(text);
      if (dialog === this.dialog) this.dialog = undefined;
    } catch (error) {
      dialog.problem = this.explain(error);
    }
    dialog.isBusy = false;
    this.screen.draw();
  }

  /** @param {string} type */
  emit(type) {
    this.element.dispatchEvent(new Event(type, { bubbles: true }));
  }
}
