// Joins the parts of the page to one conversation. Actions only ask; what is shown comes back through the feed.
import { mountComposer } from "./composer.js";
import { BrowserClient, isFinished } from "./formation/browser.js";
import { mountMessages } from "./messages.js";
import { leaveIfLoggedOut, user } from "./session.js";
import { mountSidebar } from "./sidebar.js";

const ACTIVITY = { queued: "Queued…", running: "Answering…", waiting_input: "Waiting for a decision…" };
const NOTHING = { messages: [], runs: [], inputs: [] };
const PAUSED = "A person has taken over, and will reply here.";

const byId = (id) => document.getElementById(id);
const [status, alert, scroller] = ["status", "error", "scroller"].map(byId);
const { key, home, csrf } = byId("chat").dataset;
const feedOf = (key) => `${encodeURIComponent(key)}/feed`;
const client = new BrowserClient({ headers: { "X-CSRFToken": csrf } });
const chat = client.conversation(feedOf(key));
let state = NOTHING;
let reconnecting = false;

function report(error) {
  if (leaveIfLoggedOut(error)) client.close();
  else alert.textContent = error.message;
}

function attempt(action) {
  alert.textContent = "";
  action().catch(report);
}

const composer = mountComposer(byId("composer"), {
  chat,
  attempt,
  storageKey: `draft:${user}:${key}`,
  onSend: () => (scroller.scrollTop = 0), // The column is reversed, so 0 is its end.
});
const showMessages = mountMessages(byId("messages"), { chat, attempt, onEdit: composer.edit });
const chatsChanged = mountSidebar(byId("sidebar"), {
  client,
  feedOf,
  currentKey: key,
  home,
  attempt,
  report,
});

function showStatus() {
  const activity = ACTIVITY[state.runs.find((run) => !isFinished(run))?.status];
  status.textContent = reconnecting ? "Reconnecting…" : (activity ?? (state.paused ? PAUSED : ""));
}

// A chat's title and its place in the list change with its latest message.
const latest = ({ messages }) => messages.findLast(({ status }) => status === "complete")?.id;

function show(next) {
  if (state === NOTHING || latest(next) !== latest(state)) chatsChanged();
  state = next;
  showMessages(state);
  composer.show(state);
  showStatus();
}

function onStatus(link) {
  if (reconnecting && link === "live") {
    alert.textContent = "";
    chatsChanged();
  }
  reconnecting = link === "reconnecting";
  showStatus();
}

for await (const outcome of chat.watch({ onStatus })) {
  if (outcome.kind === "success") show(outcome.value);
  else if (outcome.kind === "unexpectedFailure")
    alert.textContent = "The chat stopped updating. Reload the page.";
  else if (outcome.kind === "expectedError") {
    // The reader has lost access, so the text goes too.
    showMessages(NOTHING);
    status.textContent = "";
    report(outcome.error);
  }
}
