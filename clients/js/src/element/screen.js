// Draws an App into the shadow root, and looks after what a redraw would disturb: focus, scrolling and cards.
import { h, render } from "preact";

import { cardOf } from "../browser.js";
import { Frame } from "./view/frame.jsx";

/** @import { App } from "./app.js" */
/** @import { State } from "../state.js" */

const SHORTEST_PAUSE_MS = 16;
const NEAR_THE_END_PX = 40;
const NARROW_EM = 46;

export class Screen {
  /** @type {App | undefined} */
  app;
  #root;
  #isDue = false;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #pauseMs = SHORTEST_PAUSE_MS;
  #wantsFocus = false;
  #followsEnd = true;
  #scrollTop = 0;
  #isNarrow = false;
  /** @type {State | undefined} */
  #shownState;
  /** @type {Map<string, { renderer: unknown, holder?: HTMLElement }>} By message id. */
  #cards = new Map();
  #sizes = new ResizeObserver(() => this.#resized());

  /** @param {ShadowRoot} root */
  constructor(root) {
    this.#root = root;
    root.addEventListener("scroll", ({ target }) => target === this.#scroller && this.#scrolled(), true);
    // The second click of a double click would undo the first, or land on whatever has taken the button's place.
    const ignoreRepeat = (/** @type {any} */ event) => {
      if (event.detail < 2 || !event.target.closest("button") || !root.contains(event.target)) return;
      event.preventDefault();
      event.stopPropagation();
    };
    root.addEventListener("mousedown", ignoreRepeat, true);
    root.addEventListener("click", ignoreRepeat, true);
  }

  get #scroller() {
    return /** @type {HTMLElement} */ (this.#root.querySelector(".scroller"));
  }

  /** Before the next event, so that the box never holds older text than the draft. */
  draw() {
    if (!this.#isDue) queueMicrotask(() => this.#drawNow());
    this.#isDue = true;
  }

  /** For the feed. A long answer takes longer to draw, so it is drawn less often. */
  drawSoon() {
    this.#timer ??= setTimeout(() => this.#drawNow(), this.#pauseMs);
  }

  focusBox() {
    this.#wantsFocus = true;
    this.draw();
  }

  scrollToEnd() {
    this.#followsEnd = true;
    this.draw();
  }

  #drawNow() {
    clearTimeout(this.#timer);
    [this.#isDue, this.#timer] = [false, undefined];
    const { app } = this;
    const root = this.#root;
    const began = performance.now();
    const hadFocus = root.activeElement;
    const firstId = this.#shownState?.messages[0]?.id;
    const gainsEarlier =
      app?.state !== this.#shownState &&
      app?.state?.messages.some(({ id }, index) => index && id === firstId);
    const fromEnd = gainsEarlier ? this.#scroller.scrollHeight - this.#scroller.scrollTop : 0;
    this.#drawCards();
    render(app ? h(Frame, { app, isNarrow: this.#isNarrow }) : null, root);
    if (!app) return this.#sizes.disconnect();
    for (const each of [root.host, this.#scroller, ...this.#scroller.children]) this.#sizes.observe(each);
    if (gainsEarlier) this.#scroller.scrollTop = this.#scroller.scrollHeight - fromEnd;
    if (this.#wantsFocus || (hadFocus && !root.activeElement)) this.#focus();
    this.#keepEndInView();
    app.showTitle();
    if (app.state !== this.#shownState) {
      this.#shownState = app.state;
      app.emit("formation-state");
    }
    this.#pauseMs = Math.max(SHORTEST_PAUSE_MS, 2 * (performance.now() - began));
  }

  /** On a phone the box would bring up the keyboard, over what the user wants to read. */
  #focus() {
    const takesBox = matchMedia("(pointer: fine)").matches || this.app?.chat?.draft.hasContent;
    const box = this.#root.querySelector("textarea");
    if (!box || this.#root.activeElement !== box)
      ((takesBox && box) || this.#scroller).focus({ preventScroll: true });
    this.#wantsFocus = false;
  }

  /** A card is the page's own child, so that the page's styles reach it. One with no renderer shows its text. */
  #drawCards() {
    const before = this.#cards;
    const renderers = this.app?.element.cards ?? {};
    this.#cards = new Map();
    for (const message of this.app?.state?.messages ?? []) {
      const card = cardOf(message);
      if (!card || !Object.hasOwn(renderers, card.type)) continue;
      const renderer = renderers[card.type];
      // A renderer that React makes anew on each render must not reset a card that is in use.
      const drawn = before.get(message.id);
      if (drawn?.holder || drawn?.renderer === renderer) {
        this.#cards.set(message.id, drawn);
        continue;
      }
      this.#cards.set(message.id, { renderer });
      try {
        const content = renderer(card.data, message);
        if (!content) continue;
        const holder = Object.assign(document.createElement("div"), { slot: message.id });
        holder.append(content);
        this.#cards.set(message.id, { renderer, holder: this.#root.host.appendChild(holder) });
      } catch (error) {
        console.error(error);
      }
    }
    for (const [id, { holder }] of before) if (!this.#cards.has(id)) holder?.remove();
  }

  #resized() {
    const { host } = this.#root;
    const isNarrow = host.clientWidth < NARROW_EM * parseFloat(getComputedStyle(host).fontSize);
    if (isNarrow !== this.#isNarrow) this.drawSoon();
    this.#isNarrow = isNarrow;
    this.#keepEndInView();
  }

  /** Only scrolling up lets go of the end, as text that arrives moves the end away too. */
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END_PX && scrollTop >= this.#scrollTop)
      this.#followsEnd = true;
    else if (scrollTop < this.#scrollTop && scrollHeight - scrollTop - clientHeight > 1)
      this.#followsEnd = false;
    this.#scrollTop = scrollTop;
  }

  #keepEndInView() {
    if (!this.#followsEnd || !this.#scroller) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#scrollTop = this.#scroller.scrollTop;
  }
}
