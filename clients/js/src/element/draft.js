// What is in the message box. It outlasts a reload, and each file is uploaded as soon as it is added.
import { filesOf, textOf } from "../browser.js";
import { MAX_FILE_BYTES, MAX_FILES } from "../files.js";

/** @import { Chat } from "./chat.js" */
/** @import { Message, State } from "../state.js" */
/** @typedef {{ attachmentId: string, name: string, mediaType: string, size: number, kind?: string }} Attached */
/** @typedef {{ name: string, problem?: string, request?: AbortController }} Upload Under way, unless it has a problem. */
/**
 * `after` is the user's message before the one that is edited, by which its place is found again.
 * @typedef {{ id: string, after?: string, isChanged?: boolean }} Edit
 */
/** @typedef {{ text: string, files: Attached[], edit?: Edit }} Content */

/** @param {number} bytes */
export function sizeOf(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${Number((bytes / 2 ** 20).toFixed(1))} MiB`;
}

/** The same file has the same id, so one that is added twice is there once. @param {Attached[]} files */
const distinct = (files) => [...new Map(files.map((file) => [file.attachmentId, file])).values()];
/** @param {State} state */
export const questionsIn = ({ messages }) => messages.filter(({ actor }) => actor.kind === "user");

export class Draft {
  text = "";
  /** @type {Attached[]} */
  files = [];
  /** @type {Edit | undefined} */
  edit;
  /** @type {Content | undefined} What the box held when the edit began. */
  setAside;
  /** @type {Upload[]} */
  uploads = [];
  lostItsEdit = false;
  #chat;
  #queue = Promise.resolve();

  /** @param {Chat} chat */
  constructor(chat) {
    this.#chat = chat;
    Object.assign(this, chat.recall("draft"));
    this.uploads = this.uploads.map(({ name, problem }) => ({
      name,
      problem: problem ?? chat.app.say("uploadCut"),
    }));
  }

  get hasContent() {
    return Boolean(this.text.trim() || this.files.length);
  }

  get isUploading() {
    return this.uploads.some(({ problem }) => !problem);
  }

  /** @param {Partial<Draft>} changes */
  change(changes) {
    Object.assign(this, changes);
    this.#chat.keep(
      "draft",
      this.text || this.files.length || this.edit || this.uploads.length ? this : undefined,
    );
    this.#chat.app.screen.draw();
  }

  clear() {
    for (const { request } of this.uploads) request?.abort();
    const { text = "", files = [] } = this.setAside ?? {};
    this.change({ text, files, edit: undefined, setAside: undefined, uploads: [], lostItsEdit: false });
  }

  /** Takes out words that have been used, and leaves what was typed since. @param {string} used */
  drop(used) {
    const text = this.text.trimStart();
    if (text.startsWith(used)) this.change({ text: text.slice(used.length).trimStart() });
  }

  /** @param {Message} message @param {State} state */
  beginEdit(message, state) {
    const questions = questionsIn(state);
    const edit = { id: message.id, after: questions[questions.indexOf(message) - 1]?.id };
    const setAside = this.setAside ?? { text: this.text, files: this.files };
    this.change({ text: textOf(message), files: filesOf(message), edit, setAside, lostItsEdit: false });
  }

  /** Takes back what was not sent, and loses nothing that is here. @param {Content} content */
  restore({ text, files, edit }) {
    const joined = (/** @type {Content[]} */ ...all) => ({
      text: all
        .map((each) => each.text)
        .filter(Boolean)
        .join("\n\n"),
      files: distinct(all.flatMap((each) => each.files)),
    });
    if (edit) this.change({ text, files, edit, setAside: joined(this, this.setAside ?? joined()) });
    else this.change(joined({ text, files }, this));
    if (this.#chat.state) this.followEdit(this.#chat.state);
  }

  /** Another tab may replace the message that is being edited. The edit is then of the one in its place. @param {State} state */
  followEdit(state) {
    const { edit } = this;
    if (!edit || state.messages.some(({ id }) => id === edit.id)) return;
    const questions = questionsIn(state);
    const before = questions.findIndex(({ id }) => id === edit.after);
    if (before < 0 && state.hasMore) return this.#chat.showEarlier();
    const successor = before < 0 && edit.after ? undefined : questions[before + 1];
    const named = new Set(questions.flatMap(filesOf).map((file) => file.attachmentId));
    const gone = this.files.filter((file) => file.kind && !named.has(file.attachmentId));
    const problem = this.#chat.app.say("fileGone");
    this.change({
      edit: successor && { ...edit, id: successor.id, isChanged: true },
      lostItsEdit: !successor,
      files: this.files.filter((file) => !gone.includes(file)),
      uploads: [...this.uploads, ...gone.map(({ name }) => ({ name, problem }))],
    });
  }

  /** @param {Iterable<File>} files */
  attach(files) {
    const { app } = this.#chat;
    const largest = app.login?.session?.max_file_bytes ?? MAX_FILE_BYTES;
    for (const file of files) {
      /** @type {Upload} */
      const upload = { name: file.name, request: new AbortController() };
      const count = this.files.length + this.uploads.filter(({ problem }) => !problem).length;
      if (count >= MAX_FILES) upload.problem = app.say("tooManyFiles", { count: MAX_FILES });
      else if (file.size > largest) upload.problem = app.say("fileTooLarge", { size: sizeOf(largest) });
      // One at a time, so that they keep their order.
      else this.#queue = this.#queue.then(() => this.#upload(file, upload));
      this.change({
        uploads: [...this.uploads.filter(({ name, problem }) => !problem || name !== file.name), upload],
      });
    }
  }

  /** @param {File} file @param {Upload} upload */
  async #upload(file, upload) {
    const { app, conversation, signal: ofLogin } = this.#chat;
    const signal = AbortSignal.any([ofLogin, upload.request?.signal ?? ofLogin]);
    try {
      const attachmentId = await conversation.upload(file, { signal });
      const arrived = { attachmentId, name: file.name, mediaType: file.type, size: file.size };
      if (!signal.aborted)
        this.change({
          files: distinct([...this.files, arrived]),
          uploads: this.uploads.filter((other) => other !== upload),
        });
    } catch (error) {
      upload.problem = error instanceof DOMException ? app.say("unreadable") : app.explain(error);
      this.change({});
    }
  }

  /** Waits for the uploads, and says whether all that are still wanted arrived. */
  async uploadsArrive() {
    const refused = this.uploads.filter(({ problem }) => problem);
    while (this.isUploading) await this.#queue;
    return this.uploads.every((upload) => refused.includes(upload));
  }

  /** @param {Attached | Upload} item */
  remove(item) {
    if ("request" in item) item.request?.abort();
    this.change({
      files: this.files.filter((file) => file !== item),
      uploads: this.uploads.filter((upload) => upload !== item),
    });
  }
}
