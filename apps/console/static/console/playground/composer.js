// The message box. Its draft, `{ text, files, replaces }`, outlasts a reload.
import { isFinished } from "../../formation-client/browser.js";
import { byId } from "../chat/dom.js";
import { clearProblems } from "../chat/notices.js";
import { drawFiles, isUploading, openAttachments, uploadsArrive } from "./attachments.js";
import { chat, page, remembered } from "./client.js";
import { submitOnEnter } from "./dialog.js";
import { isSameDraft, openOutbox, send } from "./outbox.js";
import { attempt } from "./refusals.js";

const EMPTY = { text: "", files: [] };
const [form, text, submit, stop, interrupt] = ["composer", "text", "send", "stop", "interrupt"].map(byId);
const kept = remembered(`draft:${page.chat}`, { draft: EMPTY });
/** `setAside` is what the box held when an edit began. */
let { draft, setAside } = kept.read();
/** The run that Stop stops. Those queued behind it go on. */
let answering;

const isEmpty = () => isSameDraft(draft, EMPTY);
const hasContent = () => draft.text.trim() || draft.files.length;

function setDraft(next) {
  draft = next;
  if (text.value !== draft.text) text.value = draft.text;
  if (isEmpty()) kept.forget();
  else kept.write({ draft, setAside });
  drawFiles();
  draw();
}

function clear() {
  const next = setAside ?? EMPTY;
  setAside = undefined;
  setDraft(next);
}

function draw() {
  const wouldWait = answering && !draft.replaces && hasContent();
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

async function sendDraft(ifBusy) {
  focusBox();
  if (isUploading()) {
    if (submit.disabled) return;
    submit.disabled = true;
    const arrived = await uploadsArrive();
    submit.disabled = false;
    if (!arrived) return;
  }
  if (hasContent() && send(draft, { ifBusy })) clear();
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

openAttachments({ files: () => draft.files, setFiles: (files) => setDraft({ ...draft, files }) });
setDraft(draft);
openOutbox({
  restore(unsent) {
    const isFree = isEmpty() && !isUploading();
    if (isFree) setDraft(unsent);
    return isFree;
  },
  withdraw: (arrived) => isSameDraft(draft, arrived) && clear(),
});
// Until now, Enter would have sent nothing.
text.disabled = submit.disabled = false;
focusBox();
