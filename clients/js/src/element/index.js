// <formation-chat>. Its public shape is declared in api.d.ts, and `npm run build` makes all of this one file.
import { App } from "./app.js";
import { runCalls } from "./client-tools.js";
import styles from "./element.css";
import { Screen } from "./screen.js";

/** @import { State } from "../state.js" */

export * from "../browser.js";
export { randomId } from "../lifecycle.js";

const PROPERTIES = ["words", "cards", "tools", "headers", "fetch"];
/** @type {CSSStyleSheet | undefined} A constructed sheet needs no exception in a Content-Security-Policy. */
let sheet;

// A server that renders the page can import this too.
export class FormationChat extends (globalThis.HTMLElement ?? Object) {
  static observedAttributes = ["src"];
  #screen;
  /** @type {AbortController | undefined} */
  #running;
  /** @type {Record<string, unknown>} */
  #given = {};

  static {
    for (const name of PROPERTIES)
      Object.defineProperty(this.prototype, name, {
        /** @this {FormationChat} */
        get() {
          return this.#given[name];
        },
        /** @this {FormationChat} */
        set(value) {
          this.#given[name] = value;
          const { login, chat } = this.#screen.app ?? {};
          if (name === "tools" && chat) runCalls(chat);
          if (["headers", "fetch"].includes(name) && !login?.session) login?.check();
          this.#screen.draw();
        },
      });
  }

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(styles);
    root.adoptedStyleSheets = [sheet];
    this.#screen = new Screen(root);
    // What a page set before the element was defined hides these accessors.
    for (const [name, value] of Object.entries(this)) {
      if (![...PROPERTIES, "src", "embedded", "state"].includes(name)) continue;
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
  }

  get src() {
    return this.getAttribute("src") ?? "";
  }

  set src(url) {
    this.setAttribute("src", url ?? "");
  }

  get embedded() {
    return this.hasAttribute("embedded");
  }

  set embedded(isEmbedded) {
    this.toggleAttribute("embedded", Boolean(isEmbedded));
  }

  /** @returns {State | undefined} */
  get state() {
    return this.src ? this.#screen.app?.chat?.state : /** @type {State} */ (this.#given.state);
  }

  set state(state) {
    this.#given.state = state;
    this.#screen.drawSoon();
  }

  connectedCallback() {
    this.#running?.abort();
    const { signal } = (this.#running = new AbortController());
    const app = (this.#screen.app = new App(/** @type {any} */ (this), signal, this.#screen));
    for (const type of ["dragover", "dragleave", "drop"])
      (this.embedded ? this : window).addEventListener(
        type,
        (event) => takeDrag(app, /** @type {DragEvent} */ (event)),
        { signal },
      );
    // The script that made the element may yet set its properties.
    queueMicrotask(() => app.start());
    // A phone would bring up its keyboard, or draw a focus ring that nobody asked for.
    if (this.autofocus && !matchMedia("(pointer: coarse)").matches)
      this.addEventListener(
        "formation-state",
        () => document.activeElement === document.body && this.focus(),
        { once: true, signal },
      );
    this.#screen.draw();
  }

  disconnectedCallback() {
    this.#running?.abort();
    this.#running = this.#screen.app = undefined;
    this.#screen.draw();
  }

  /** @param {string} name @param {string} before @param {string} now */
  attributeChangedCallback(name, before, now) {
    if (this.#running && before !== now) this.connectedCallback();
  }

  focus() {
    this.#screen.focusBox();
  }

  scrollToEnd() {
    this.#screen.scrollToEnd();
  }

  async refresh() {
    await this.#screen.app?.refresh();
  }
}

/** Even where files are not allowed, as the browser would leave the page to show one. @param {App} app @param {DragEvent} event */
function takeDrag(app, event) {
  if (event.defaultPrevented || !app.chat || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  if (!app.allows("attachments")) return void (event.dataTransfer.dropEffect = "none");
  app.change({ isDropping: event.type === "dragover" });
  if (event.type !== "drop") return;
  app.chat.draft.attach(event.dataTransfer.files);
  app.screen.focusBox();
}

if (globalThis.customElements && !customElements.get("formation-chat"))
  customElements.define("formation-chat", FormationChat);
