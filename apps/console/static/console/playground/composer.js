// The message box. Its draft, `{ text, replaces }`, outlasts a reload.
import { isFinished } from "../../formation-client/browser.js";
import { byId } from "../chat/dom.js";
import { clearProblems } from "../chat/notices.js";
import { chat, page, remembered } from "./client.js";
import { submitOnEnter } from "./dialog.js";
import { isSameDraft, openOutbox, send } from "./outbox.js";
import { attempt } from "./refusals.js";

const EMPTY = { text: "" };
const [form, text, submit, stop, interrupt] = ["composer", "text", "send", "stop", "interrupt"].map(byId);
const kept = remembered(`draft:${page.chat}`, { draft: EMPTY });
/** `setAside` is what the box held when an edit began. */
let { draft, setAside } = kept.read();
/** The run that Stop stops. Those queued behind it go on. */
let answering;

function setDraft(next) {
  draft = next;
  if (text.value !== draft.text) text.value = draft.text;
  if (draft.text || draft.replaces) kept.write({ draft, setAside });
  else kept.forget();
  draw();
}

function clear() {
  const next = setAside ?? EMPTY;
  setAside = undefined;
  setDraft(next);
}

function draw() {
  const wouldWait = answering && !draft.replaces && draft.text.trim();
  byId("editing").hidden = !draft.replaces;
  stop.hidden = !answering;
  interrupt.hidden = !wouldWait;
  submit.textContent = wouldWait ? "Queue" : "Send";
}

export function showRuns(runs) {
  answering = runs.find((run) => !isFinished(run));
  draw();
}

export const focusBox = () => text.focus();

export function beginEdit(edit) {
  if (!draft.replaces) setAside = draft;
  setDraft(edit);
  focusBox();
}

function sendDraft(ifBusy) {
  if (draft.text.trim() && send(draft, { ifBusy })) clear();
  focusBox();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sendDraft();
});
interrupt.addEventListener("click", () => sendDraft("interrupt"));
stop.addEventListener("click", ({ detail }) => {
  // The second click of a double click would stop the next run.
  if (detail < 2) attempt(() => chat.stop(answering.id));
  focusBox();
});
byId("cancel-edit").addEventListener("click", () => (clear(), focusBox()));
text.addEventListener("keydown", submitOnEnter);
text.addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && draft.replaces && clear());
text.addEventListener("input", () => {
  setDraft({ ...draft, text: text.value });
  clearProblems("send");
});

setDraft(draft);
openOutbox({
  restore(unsent) {
    const isFree = !draft.text && !draft.replaces;
    if (isFree) setDraft(unsent);
    return isFree;
  },
  withdraw: (arrived) => isSameDraft(draft, arrived) && clear(),
});
// Until now, Enter would have sent nothing.
text.disabled = submit.disabled = false;
focusBox();
