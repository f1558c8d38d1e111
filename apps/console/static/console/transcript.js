// Draws a feed's state. Text is always set as text; the only HTML is what the server renders from Markdown.
import { textOf } from "../formation-client/browser.js";
import { place } from "./page.js";

export const FIRST_WINDOW = 100;
// While an answer streams, it is rendered at most this often. Words that arrive in between show as they are.
const RENDER_PAUSE_MS = 150;
// A request may hold 1 MiB, and JSON can take six bytes for a character.
const BATCH_CHARACTERS = 170_000;
const STATUS_LABELS = {
  queued: "Queued",
  running: "Working",
  waiting_input: "Waiting for approval",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Stopped",
};

const element = (tag, className, ...children) => {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
};

const scroller = document.getElementById("transcript");
const list = document.getElementById("messages");
export const earlier = document.getElementById("earlier");
export const csrfHeader = { "X-CSRFToken": scroller.dataset.csrf };

class MessageView {
  #name = element("small", "");
  #body = element("div", "text");
  #tail = element("span", "tail");
  /** The start of the text, which `#body` holds as HTML. */
  #rendered = "";
  root = element("article", "message", this.#name, this.#body);
  text = "";

  show(message) {
    if (message === this.message) return this.root;
    this.message = message;
    this.text = textOf(message);
    const from = message.id.startsWith("progress:") ? "progress" : message.actor.kind;
    Object.assign(this.root.dataset, { from, status: message.status });
    this.#name.textContent = message.actor.name;
    this.#name.title = new Date(message.createdAt).toLocaleString();
    if (!this.#rendered || !this.#isMarkdown || !this.text.startsWith(this.#rendered)) {
      this.#rendered = "";
      this.#body.replaceChildren(this.#tail);
    }
    this.#tail.textContent = this.text.slice(this.#rendered.length);
    return this.root;
  }

  get #isMarkdown() {
    return this.message.parts[0]?.format === "markdown";
  }

  get needsRendering() {
    return this.#isMarkdown && this.text !== this.#rendered && this.text.length <= BATCH_CHARACTERS;
  }

  /** Ignored if a retry has replaced the text meanwhile. */
  setHtml(text, html) {
    if (!this.#isMarkdown || !this.text.startsWith(text)) return;
    this.#rendered = text;
    this.#body.innerHTML = html;
    let last = this.#body;
    while (last.lastElementChild?.matches("p, ul, ol, li, blockquote, h1, h2, h3, h4")) last = last.lastElementChild;
    // Markdown drops the white space at the end, which the next word needs.
    const gap = this.message.status === "streaming" && /\s$/.test(text) ? " " : "";
    last.append(gap, this.#tail);
    this.#tail.textContent = this.text.slice(text.length);
  }
}

class RunView {
  #badge = element("span", "badge");
  #link = element("a", "");
  root = element("div", "run", this.#badge, this.#link);

  show(run) {
    if (run === this.run) return this.root;
    this.run = run;
    this.root.dataset.status = this.#badge.dataset.state = run.status;
    this.#badge.textContent = (STATUS_LABELS[run.status] ?? run.status) + (run.error ? `: ${run.error.code}` : "");
    this.#link.href = scroller.dataset.runUrl.replace("RUN", run.id);
    this.#link.textContent = { waiting_input: "Review the tool call", failed: "See why" }[run.status] ?? "View run";
    return this.root;
  }
}

let views = new Map();
let latest;
let rendering = false;

/** Draws at the next frame, however many states arrive before it. */
export function show(state) {
  if (!latest) requestAnimationFrame(() => staysAtEnd(draw));
  latest = state;
}

function draw() {
  const { messages, runs, hasMore } = latest;
  latest = undefined;
  const previous = views;
  views = new Map();
  const drawn = (View, item) => {
    views.set(item.id, previous.get(item.id) ?? new View());
    return views.get(item.id).show(item);
  };
  // A run's line follows the last message that belongs to it.
  const runByQuestion = new Map(runs.map((run) => [run.messageId, run]));
  const runById = new Map(runs.map((run) => [run.id, run]));
  const runOf = (message) => runById.get(message.runId) ?? runByQuestion.get(message.id);
  const lastMessage = new Map(messages.map((message) => [runOf(message), message]));
  place(
    list,
    messages.flatMap((message) => {
      const run = runOf(message);
      const line = run && lastMessage.get(run) === message ? [drawn(RunView, run)] : [];
      return [drawn(MessageView, message), ...line];
    }),
  );
  earlier.hidden = !hasMore;
  scroller.toggleAttribute("data-empty", !messages.length);
  renderMarkdown();
}

async function renderMarkdown() {
  if (rendering) return;
  rendering = true;
  for (let batch; (batch = nextBatch()).length; ) {
    const texts = batch.map((view) => view.text);
    const began = performance.now();
    try {
      const request = { method: "POST", headers: csrfHeader, body: JSON.stringify(texts), redirect: "error" };
      const response = await fetch(scroller.dataset.markdownUrl, request);
      if (!response.ok) break;
      const htmls = await response.json();
      staysAtEnd(() => batch.forEach((view, index) => view.setHtml(texts[index], htmls[index])));
    } catch {
      break; // The text still shows, and the next change tries again.
    }
    // A long answer takes longer to render, so it is rendered less often.
    await new Promise((resolve) => setTimeout(resolve, RENDER_PAUSE_MS + 2 * (performance.now() - began)));
  }
  rendering = false;
}

function nextBatch() {
  let room = BATCH_CHARACTERS;
  return [...views.values()].reverse().filter((view) => view.needsRendering && (room -= view.text.length) >= 0);
}

const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;

/** Keeps the newest words in view, unless the operator has scrolled up. */
function staysAtEnd(change) {
  const atEnd = isAtEnd();
  change();
  if (atEnd) scrollToEnd();
}

// A phone's keyboard or a growing message box pushes the end out of view, and it would then stop following.
let wasAtEnd = true;
scroller.addEventListener("scroll", () => (wasAtEnd = isAtEnd()));
new ResizeObserver(() => wasAtEnd && scrollToEnd()).observe(scroller);

export function scrollToEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

/** @param {"live" | "reconnecting" | "closed"} state */
export function showLink(state) {
  const badge = document.getElementById("link-state");
  badge.dataset.state = state;
  badge.textContent = state[0].toUpperCase() + state.slice(1);
}

export function showProblem(text) {
  Object.assign(document.getElementById("problem"), { textContent: text, hidden: !text });
}
