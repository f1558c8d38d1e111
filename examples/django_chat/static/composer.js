// The message box. What is typed or attached stays in it, through reloads too, until Formation has it.
import { attachedTo, mountTray } from "./files.js";
import { isFinished, sentId, textOf } from "./formation/browser.js";

const EMPTY = { text: "", files: [] };
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Two drafts as one, which is no edit. */
const joined = (one, other = EMPTY) => ({
  text: [one.text, other.text].filter(Boolean).join("\n\n"),
  files: [...new Map([...one.files, ...other.files].map((file) => [file.id, file])).values()],
});

export function mountComposer(form, { chat, attempt, storageKey, onSend }) {
  const { text: box, stop, cancel } = form.elements;
  // While editing, `replaces` is the message's id and `setAside` the draft before. `sent` awaits an answer.
  let draft, inFlight, activeRun;
  const tray = mountTray(form, {
    chat,
    getFiles: () => draft.files,
    setFiles: (files) => setDraft({ ...draft, files }),
  });

  function setDraft(next) {
    draft = next;
    if (box.value !== draft.text) box.value = draft.text;
    form.querySelector(".editing").hidden = !draft.replaces;
    tray.draw();
    sessionStorage.setItem(storageKey, JSON.stringify(draft));
  }

  function settle(sent) {
    if (draft.sent !== sent) return;
    const addedSince = {
      text: draft.text.startsWith(sent.text) ? draft.text.slice(sent.text.length) : draft.text,
      files: draft.files.filter(({ id }) => !sent.attachments.includes(id)),
    };
    setDraft(joined(draft.setAside ?? EMPTY, addedSince));
  }

  async function send() {
    const { text, replaces } = draft;
    if (!(await tray.finish()) || draft.replaces !== replaces) return;
    const attachments = draft.files.map(({ id }) => id);
    if (!(text.trim() || attachments.length) || (inFlight && inFlight === draft.sent)) return;
    // Trying again keeps the id, since the first try may have arrived.
    const isRetry = draft.sent?.text === text && draft.sent.attachments.join() === attachments.join();
    const sent = isRetry ? draft.sent : { text, attachments, messageId: randomId() };
    setDraft({ ...draft, sent });
    inFlight = sent;
    onSend();
    try {
      await chat.send(text, { messageId: sent.messageId, replaces, attachments });
      settle(sent);
    } finally {
      if (inFlight === sent) inFlight = undefined;
    }
  }

  function cancelEdit() {
    if (draft.replaces) setDraft(draft.setAside);
    box.focus();
  }

  setDraft(JSON.parse(sessionStorage.getItem(storageKey)) ?? { ...EMPTY, text: box.value });
  box.addEventListener("input", () => setDraft({ ...draft, text: box.value }));
  box.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    if (event.key === "Escape") cancelEdit();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    box.focus();
    attempt(send);
  });
  cancel.addEventListener("click", cancelEdit);
  stop.addEventListener("click", () => {
    box.focus();
    attempt(() => chat.stop(activeRun.id)); // A message that waits behind it is still answered.
  });

  return {
    edit(message) {
      setDraft({
        text: textOf(message),
        files: attachedTo(message, chat),
        replaces: sentId(message.id),
        setAside: draft.setAside ?? draft,
      });
      box.focus();
    },
    show({ messages, runs }) {
      const has = (messageId) => messages.some(({ id }) => id === `message:${messageId}`);
      if (draft.sent && has(draft.sent.messageId)) settle(draft.sent);
      // Another tab has removed the message that was being edited, and its files with it.
      if (draft.replaces && !has(draft.replaces))
        setDraft(joined({ ...draft, files: draft.files.filter(({ url }) => !url) }, draft.setAside));
      activeRun = runs.find((run) => !isFinished(run));
      stop.hidden = !activeRun;
    },
  };
}
