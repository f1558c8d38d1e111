// The message box. What is typed stays in it, through reloads too, until Formation has it.
import { isFinished, sentId, textOf } from "./formation/browser.js";

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function mountComposer(form, { chat, attempt, storageKey, onSend }) {
  const { text: box, stop, cancel } = form.elements;
  // While editing, `replaces` is the message's id and `setAside` what the box held. `sent` awaits an answer.
  let draft, inFlight, activeRun;

  function setDraft(next) {
    draft = next;
    if (box.value !== draft.text) box.value = draft.text;
    form.querySelector(".editing").hidden = !draft.replaces;
    sessionStorage.setItem(storageKey, JSON.stringify(draft));
  }

  function settle(sent) {
    if (draft.sent !== sent) return;
    const typedSince = draft.text.startsWith(sent.text) ? draft.text.slice(sent.text.length) : draft.text;
    setDraft({ text: (draft.setAside ?? "") + typedSince });
  }

  async function send() {
    const { text, replaces } = draft;
    // Trying again keeps the id, since the first try may have arrived.
    const sent = draft.sent?.text === text ? draft.sent : { text, messageId: randomId() };
    setDraft({ ...draft, sent });
    inFlight = sent;
    try {
      await chat.send(text, { messageId: sent.messageId, replaces });
      settle(sent);
    } finally {
      if (inFlight === sent) inFlight = undefined;
    }
  }

  function cancelEdit() {
    if (draft.replaces) setDraft({ text: draft.setAside });
    box.focus();
  }

  setDraft(JSON.parse(sessionStorage.getItem(storageKey)) ?? { text: box.value });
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
    if (!draft.text.trim() || (inFlight && inFlight === draft.sent)) return;
    onSend();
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
        replaces: sentId(message.id),
        setAside: draft.setAside ?? draft.text,
      });
      box.focus();
    },
    show({ messages, runs }) {
      const has = (messageId) => messages.some(({ id }) => id === `message:${messageId}`);
      if (draft.sent && has(draft.sent.messageId)) settle(draft.sent);
      // Another tab has removed the message that was being edited.
      if (draft.replaces && !has(draft.replaces))
        setDraft({ text: [draft.text, draft.setAside].filter(Boolean).join("\n\n") });
      activeRun = runs.find((run) => !isFinished(run));
      stop.hidden = !activeRun;
    },
  };
}
