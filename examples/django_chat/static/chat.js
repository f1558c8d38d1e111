import { BrowserClient, isFinished, textOf } from "formation-client/browser";

const [list, status, alert, composer] = ["messages", "status", "error", "composer"].map((id) =>
  document.getElementById(id),
);
const { text: input, send, stop } = composer.elements;

const client = new BrowserClient({ headers: { "X-CSRFToken": composer.dataset.csrf } });
const chat = client.conversation(composer.dataset.feed);

const ACTIVITY = { queued: "Queued…", running: "Answering…", waiting_input: "Waiting for approval…" };
let activity = "";
let reconnecting = false;

function showStatus() {
  status.textContent = reconnecting ? "Reconnecting…" : activity;
}

function noteOn(run) {
  if (run?.status === "cancelled") return "Stopped";
  return run?.status === "failed" ? `Failed: ${run.error.code}` : "";
}

function render({ messages, runs }) {
  // A run that ended badly is noted on its draft, or on its question if it had none.
  const drafts = new Map(messages.filter(({ status }) => status === "failed").map((m) => [m.runId, m.id]));
  const noted = new Map(runs.map((run) => [drafts.get(run.id) ?? run.messageId, run]));
  messages.forEach((message, index) => {
    const item = list.children[index] ?? list.appendChild(document.createElement("li"));
    item.className = `${message.actor.kind} ${message.status}`;
    item.dataset.note = noteOn(noted.get(message.id));
    // Text that has not changed is left alone, so that a selection in it survives.
    if (item.textContent !== textOf(message)) item.textContent = textOf(message);
  });
  while (list.children.length > messages.length) list.lastChild.remove();
  const active = runs.find((run) => !isFinished(run));
  stop.hidden = !active;
  activity = ACTIVITY[active?.status] ?? "";
  showStatus();
}

async function act(button, action) {
  alert.textContent = "";
  button.disabled = true;
  await action().catch((error) => (alert.textContent = error.message));
  button.disabled = false;
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = input.value;
  if (!text.trim()) return;
  act(send, async () => {
    await chat.send(text);
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
  });
});
input.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  send.click();
});
stop.addEventListener("click", () => act(stop, () => chat.stop()));

function onStatus(link) {
  reconnecting = link === "reconnecting";
  showStatus();
}

for await (const outcome of chat.watch({ onStatus })) {
  if (outcome.kind === "success") render(outcome.value);
  else alert.textContent = outcome.error?.message ?? "The conversation stopped updating. Reload the page.";
}
