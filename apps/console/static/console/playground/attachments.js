// The files of the message being written. Each is uploaded as soon as it is pasted, dropped or picked.
import { button, byId, element } from "../chat/dom.js";
import { fileItem } from "../chat/file.js";
import { clearProblems, showProblem } from "../chat/notices.js";
import { place } from "../page.js";
import { chat } from "./client.js";
import { explanationOf } from "./refusals.js";
import { howToTurnOn, isOn, sayItIsOff, showAsOff } from "./switches.js";

const MOST_FILES = 10;
const [card, list, picker] = ["playground", "attached", "picker"].map(byId);
/** The list items of uploads that have not ended. */
const uploading = new Set();
const items = new WeakMap();
let queue = Promise.resolve();
let refusals = [];
let box;

/** `composer.files()` gives the draft's files, and `composer.setFiles(files)` changes them. */
export function openAttachments(composer) {
  box = composer;
}

export const isUploading = () => uploading.size > 0;

/** Waits for the uploads, and says whether all those that were wanted arrived. */
export async function uploadsArrive() {
  const refused = refusals.length;
  while (isUploading()) await queue;
  return refusals.length <= refused;
}

export function drawFiles() {
  const remove = (file) => box.setFiles(box.files().filter((other) => other !== file));
  for (const file of box.files())
    if (!items.has(file)) items.set(file, removable(fileItem(file), file.name, () => remove(file)));
  place(list, [...box.files().map((file) => items.get(file)), ...uploading]);
}

function removable(item, name, remove) {
  const cross = item.appendChild(button(`Remove ${name}`, {}, { icon: "cross" }));
  cross.addEventListener("click", () => (remove(), clearProblems("files", "send"), byId("text").focus()));
  return item;
}

function attach(files) {
  byId("text").focus();
  if (!isOn("attachments")) return sayItIsOff("attachments");
  if (!isUploading()) refusals = [];
  clearProblems("files");
  for (const file of files) {
    if (box.files().length + uploading.size < MOST_FILES) upload(file);
    else refuse(file, `A message can have ${MOST_FILES} files.`);
  }
  drawFiles();
}

/** One at a time, so that they keep their order. */
function upload(file) {
  const { name, size, type: mediaType } = file;
  const request = new AbortController();
  const item = element("li", "", element("div", "", element("span", "", name), element("small", "", "Uploading…")));
  const end = () => (uploading.delete(item), drawFiles());
  uploading.add(removable(item, name, () => (request.abort(), end())));
  queue = queue.then(async () => {
    try {
      const attachmentId = await chat.upload(file, { signal: request.signal });
      const others = box.files().filter((other) => other.attachmentId !== attachmentId);
      box.setFiles([...others, { attachmentId, name, mediaType, size }]);
    } catch (error) {
      if (error.code === "capability_disabled") showAsOff("attachments");
      if (!request.signal.aborted) refuse(file, causeOf(error));
    }
    end();
  });
}

function causeOf(error) {
  if (error instanceof DOMException) return "It could not be read. It may be a folder, or have been moved.";
  return error.code === "capability_disabled" ? howToTurnOn("attachments") : explanationOf(error);
}

function refuse({ name }, cause) {
  refusals.push({ name, cause });
  const sentences = [...Map.groupBy(refusals, ({ cause }) => cause)].map(
    ([cause, files]) => `Not attached: ${files.map(({ name }) => name).join(", ")}. ${cause}`,
  );
  showProblem("files", sentences.join(" "));
}

byId("attach").addEventListener("click", () => picker.click());
picker.addEventListener("change", () => {
  attach([...picker.files]);
  picker.value = "";
});
byId("text").addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Word and Excel put a picture of the copied text beside it.
  if (!files.length || (types.includes("text/html") && types.includes("text/plain"))) return;
  event.preventDefault();
  attach([...files]);
});
// Anywhere on the page, as the browser would otherwise leave it to open the file.
for (const type of ["dragover", "dragleave", "drop"])
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    card.toggleAttribute("data-dropping", type === "dragover");
    if (type === "drop") attach([...event.dataTransfer.files]);
  });
