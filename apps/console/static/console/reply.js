// The reply box. Its draft outlasts a reload, Back and a login, and keeps its id until it is known to have arrived.
import { randomId, textOf } from "../formation-client/element.js";
import { chat } from "./chat.js";

const PATIENCE_MS = 20_000;
const DRAFT = `reply:${document.body.dataset.user}:${location.pathname}`;
const NAME = `reply-name:${document.body.dataset.user}`;
const form = document.getElementById("reply");
const { text, author_name: name, send: button } = form?.elements ?? {};

/** `sent` is the text that last went out under `id`, with no answer yet. */
let { id = randomId(), sent, typed = "" } = JSON.parse(sessionStorage.getItem(DRAFT)) ?? {};

function showProblem(textContent) {
  Object.assign(form.querySelector(".notice"), { textContent, hidden: !textContent });
}

function keep() {
  if (text.value || sent) sessionStorage.setItem(DRAFT, JSON.stringify({ id, sent, typed: text.value }));
  else sessionStorage.removeItem(DRAFT);
}

/** Leaves in the box whatever was typed after it. */
function arrived(words) {
  const box = text.value.trimStart();
  if (words && box.startsWith(words)) text.value = box.slice(words.length).trimStart();
  [id, sent] = [randomId(), undefined];
  keep();
  showProblem("");
}

/** A reply that is in the feed did arrive, whatever became of the response. */
export function settle({ messages }) {
  const found = form && messages.findLast((message) => message.id.endsWith(`:${id}`));
  if (found) arrived(textOf(found));
}

function post(fields) {
  // A login in another tab replaces the token that this page was given.
  const token = document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? form.dataset.csrf;
  return fetch(form.action, {
    method: "POST",
    headers: { accept: "application/json", "content-type": "application/json", "X-CSRFToken": token },
    body: JSON.stringify(fields),
    redirect: "manual",
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => undefined);
}

async function send() {
  const [usedId, words] = [id, text.value.trim()];
  if (!words || button.disabled) return;
  sent = words;
  keep();
  showProblem("");
  chat.scrollToEnd();
  button.disabled = true;
  const response = await post({ message_id: usedId, text: words, author_name: name.value });
  const error = response?.ok ? undefined : (await response?.json().catch(() => undefined))?.error;
  button.disabled = false;
  if (id !== usedId) return;
  if (response?.ok) return arrived(words);
  if (response?.type === "opaqueredirect") return location.reload();
  if (error?.code === "message_conflict") {
    arrived();
    return showProblem("An earlier wording of this reply did arrive. Press Send to send this one too.");
  }
  showProblem(error ? `Not sent. ${error.message}` : "It may not have been sent. Press Send again: it will arrive only once.");
}

if (form) {
  text.value = typed;
  name.value = localStorage.getItem(NAME) ?? "";
  if (sent) showProblem("This reply may not have been sent. Press Send again: it will arrive only once.");
  text.addEventListener("input", keep);
  name.addEventListener("input", () => localStorage.setItem(NAME, name.value));
  form.addEventListener("submit", (event) => (event.preventDefault(), text.focus(), send()));
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || event.target === button) return;
    // A phone has no Shift to make a new line with.
    if (event.target === text && (event.shiftKey || matchMedia("(pointer: coarse)").matches)) return;
    event.preventDefault();
    if (event.target === text) send();
    else text.focus();
  });
  text.disabled = button.disabled = false;
}
