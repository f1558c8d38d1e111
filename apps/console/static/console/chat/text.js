// A message's text. It is always set as text; the only HTML is what the server renders from Markdown.
import { closeMarkdown } from "../../formation-client/browser.js";
import { csrfHeader, element, morph, scroller } from "./dom.js";
import { staysAtEnd } from "./scroll.js";

// While an answer streams, it is rendered at most this often. Plain words that arrive in between show at once.
const RENDER_PAUSE_MS = 100;
const RETRY_PAUSE_MS = 2000;
// A request may hold 1 MiB, and JSON can take six bytes for a character.
const BATCH_CHARACTERS = 170_000;
const PLAIN_WORDS = /^(?:[\p{L} ,.][\p{L}\p{N} ,.'’?:;]*)?/u;
const HOLDS_WORDS = "p, ul, ol, li, blockquote, h1, h2, h3, h4";

/** The views whose HTML is behind their text. */
const behind = new Set();

export class TextView {
  #tail = element("span", "tail");
  root = element("div", "text", this.#tail);
  #text = "";
  #markdown = "";
  /** The start of the text that `root` holds as HTML, and whether plain words can be put after it. */
  #rendered = { text: "", takesWords: true };
  #asWritten = false;

  show(text, { isMarkdown, isWhole }) {
    const isRenderable = isMarkdown && text && text.length <= BATCH_CHARACTERS;
    // A final reply may differ a little from its draft, which stays in view until the reply is rendered.
    if (!isRenderable || (!isWhole && !text.startsWith(this.#rendered.text))) {
      this.#rendered = { text: "", takesWords: true };
      this.root.replaceChildren(this.#tail);
    }
    this.#text = text;
    this.#markdown = isRenderable && !isWhole ? closeMarkdown(text) : text;
    this.#asWritten = !isRenderable || (this.#asWritten && behind.has(this));
    this.#drawTail();
    if (!isRenderable) return void behind.delete(this);
    behind.add(this);
    queueMicrotask(renderAll);
  }

  #drawTail() {
    const { text, takesWords } = this.#rendered;
    if (!this.#text.startsWith(text)) return;
    const rest = this.#text.slice(text.length);
    const shown = this.#asWritten ? rest : takesWords ? PLAIN_WORDS.exec(rest)[0] : "";
    if (shown !== this.#tail.textContent) this.#tail.textContent = shown;
  }

  /** What to render now, and what to do with its HTML or with a failure. */
  get job() {
    const [text, markdown] = [this.#text, this.#markdown];
    const fail = () => {
      this.#asWritten = true;
      this.#drawTail();
    };
    return { view: this, markdown, fail, finish: (html) => this.#setHtml(text, markdown, html) };
  }

  #setHtml(text, markdown, html) {
    // A retry may have replaced the text meanwhile.
    if (!behind.has(this) || !this.#text.startsWith(text)) return;
    if (text === this.#text && markdown === this.#markdown) behind.delete(this);
    this.#tail.remove();
    morph(this.root, Object.assign(element("div", ""), { innerHTML: html }));
    let last = this.root;
    while (last.lastElementChild?.matches(HOLDS_WORDS)) last = last.lastElementChild;
    const endsInBlock = last.lastElementChild?.matches("div, table, hr");
    // Markdown drops the white space at the end, which the next word needs.
    last.append(text.endsWith(" ") ? " " : "", this.#tail);
    this.#rendered = { text, takesWords: text === markdown && !endsInBlock && !/\n\s*$/.test(text.slice(-20)) };
    this.#asWritten = false;
    this.#drawTail();
  }
}

let rendering = false;

async function renderAll() {
  if (rendering) return;
  rendering = true;
  for (let jobs; (jobs = nextBatch()).length; ) {
    const began = performance.now();
    const htmls = await render(jobs.map((job) => job.markdown)).catch(() => undefined);
    staysAtEnd(() => jobs.forEach((job, index) => (htmls ? job.finish(htmls[index]) : job.fail())));
    // A long answer takes longer to render, so it is rendered less often.
    const pause = htmls ? RENDER_PAUSE_MS + 2 * (performance.now() - began) : RETRY_PAUSE_MS;
    await new Promise((resolve) => setTimeout(resolve, Math.min(pause, RETRY_PAUSE_MS)));
  }
  rendering = false;
}

async function render(texts) {
  const request = { method: "POST", headers: csrfHeader, body: JSON.stringify(texts), redirect: "error" };
  const response = await fetch(scroller.dataset.markdownUrl, request);
  return response.ok ? response.json() : undefined;
}

function nextBatch() {
  for (const view of behind) if (!view.root.isConnected) behind.delete(view);
  let room = BATCH_CHARACTERS;
  const jobs = [...behind].reverse().map((view) => view.job);
  // The first always goes, as closing its Markdown may have taken it just past the limit.
  return jobs.filter((job, index) => (room -= job.markdown.length) >= 0 || !index);
}
