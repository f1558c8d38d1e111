// Follows the chat's feed, and tells each part of the page what it holds.
import { scroller } from "./chat/dom.js";
import { clearProblems, showLink, showProblem } from "./chat/notices.js";
import { earlier, FIRST_WINDOW, NOTHING, show } from "./chat/transcript.js";
import { act } from "./playground/actions.js";
import { loadChats } from "./playground/chats.js";
import { addressOf, chat, page } from "./playground/client.js";
import { showRuns } from "./playground/composer.js";
import { settle } from "./playground/outbox.js";
import { explanationOf } from "./playground/refusals.js";

// A feed that was refused is asked for again, so that its notice goes once access is mended.
const REFUSED_PAUSE_MS = 3000;

let state = NOTHING;
let limit = FIRST_WINDOW;
let watching;
let wasLost = false;

function update(next) {
  // A new or removed question changes the list's order, and perhaps a title.
  if (state !== NOTHING && next.runs.at(-1)?.id !== state.runs.at(-1)?.id) loadChats();
  state = next;
  show(state);
  showRuns(state.runs);
  settle(state);
  if (state.paused) showProblem("paused", "This chat was handed over, so the agent does not answer. Reply or hand it back from the inbox.");
  else clearProblems("paused");
}

function onStatus(status) {
  showLink(status);
  if (status === "live" && wasLost) {
    clearProblems("feed", "link", "request", "send");
    loadChats();
  }
  wasLost = status !== "live";
}

async function watch() {
  watching?.abort();
  watching = new AbortController();
  for await (const outcome of chat.watch({ limit, signal: watching.signal, onStatus })) {
    if (outcome.kind === "success") update(outcome.value);
    else if (outcome.kind !== "cancelled") close(outcome.error);
  }
}

function close(refusal) {
  if (!wasLost) loadChats(); // Its titles are text too.
  onStatus("closed");
  if (!refusal) return showProblem("feed", "The page failed. Reload it.");
  update(NOTHING);
  showProblem("feed", explanationOf(refusal));
  setTimeout(watch, REFUSED_PAUSE_MS);
}

scroller.addEventListener("click", (event) => act(event, state));
earlier.addEventListener("click", () => {
  limit *= 2;
  watch();
});
addEventListener("online", () => clearProblems("link"));
history.replaceState(null, "", addressOf(page.chat));
watch();
