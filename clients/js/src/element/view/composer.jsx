import { Button, FileLink, FileNote, Notice } from "./controls.jsx";

/** @import { App } from "../app.js" */
/** @import { Chat } from "../chat.js" */
/** @import { Attached, Upload } from "../draft.js" */

/** @param {{ app: App, chat: Chat }} props */
export function Composer({ app, chat }) {
  const { draft, answering, confirmation, question } = chat;
  const takesFiles = app.allows("attachments");
  const wouldWait = answering && draft.hasContent && !draft.edit && !chat.pending.length;
  /** @param {(event: any) => unknown} action */
  const thenType = (action) => (/** @type {Event} */ event) => {
    event.preventDefault();
    action(event);
    app.screen.focusBox();
  };
  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    // Safari ends a composition before it reports the Enter that did so.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape" && draft.edit) draft.clear();
    // A phone has no Shift to make a new line with.
    if (event.key !== "Enter" || event.shiftKey || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    chat.submit();
  }
  /** @param {ClipboardEvent} event */
  function onPaste(event) {
    const { files, types = [] } = event.clipboardData ?? {};
    // Word and Excel put a picture of the copied text beside it.
    if (!takesFiles || !files?.length || (types.includes("text/html") && types.includes("text/plain")))
      return;
    event.preventDefault();
    draft.attach(files);
  }
  const pick = thenType(({ target }) => {
    draft.attach([...target.files]);
    target.value = ""; // Or picking the same file again would be no change.
  });
  const remover = (/** @type {Attached | Upload} */ item) => (
    <Button label={app.say("remove", item)} icon="cross" onClick={thenType(() => draft.remove(item))} />
  );
  return (
    <form class="composer" part="composer" onSubmit={thenType(() => chat.submit())}>
      <div role="status">
        {draft.edit && (
          <Notice>
            <span>{app.say(draft.edit.isChanged ? "editChanged" : "editing")}</span>
            <Button label={app.say("cancelEdit")} onClick={thenType(() => draft.clear())} />
          </Notice>
        )}
        <Notice look="warning">{draft.lostItsEdit && draft.hasContent && app.say("editGone")}</Notice>
        <Notice look="warning">
          {confirmation && draft.hasContent && app.say("sendingDeclines", confirmation)}
        </Notice>
      </div>
      <div class="box" part="box">
        <ul class="files" aria-label={app.say("files")}>
          {draft.files.map((file) => (
            <li key={file.attachmentId} part="file">
              <FileLink app={app} file={file} />
              {remover(file)}
            </li>
          ))}
          {draft.uploads.map((upload) => (
            <li key={upload} part="file">
              <FileNote
                name={upload.name}
                note={upload.problem ?? app.say("uploading")}
                isProblem={Boolean(upload.problem)}
              />
              {remover(upload)}
            </li>
          ))}
        </ul>
        {takesFiles && (
          <Button
            label={app.say("attach")}
            icon="clip"
            onClick={(/** @type {any} */ event) => event.currentTarget.nextElementSibling.click()}
          />
        )}
        {takesFiles && <input type="file" multiple hidden onChange={pick} />}
        <textarea
          rows={1}
          dir="auto"
          aria-label={app.say("message")}
          placeholder={app.say(question ? "typeAnswer" : "message")}
          value={draft.text}
          onInput={({ currentTarget }) => draft.change({ text: currentTarget.value })}
          {...{ onKeyDown, onPaste }}
        />
        <div class="actions">
          {wouldWait && app.allows("if_busy") && (
            <Button label={app.say("interrupt")} onClick={thenType(() => chat.submit("interrupt"))} />
          )}
          {answering && (
            <Button
              label={app.say("stop")}
              icon="stop"
              look="plain"
              onClick={thenType(() => chat.stop(answering))}
            />
          )}
          <Button label={app.say(wouldWait ? "queue" : "send")} icon="send" look="primary" type="submit" />
        </div>
      </div>
    </form>
  );
}
