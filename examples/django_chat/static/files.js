// How files look, and the tray in which they wait to be sent.
import { actionButton, element, onAction } from "./dom.js";
import { filesOf, FormationError } from "./formation/browser.js";
import morphdom from "./morphdom/morphdom-esm.js";

const MOST_FILES = 10;
const THUMBNAIL_PIXELS = 128;

/** A message's files, in the shape that a draft keeps them in. */
export const attachedTo = (message, chat) =>
  filesOf(message).map(({ attachmentId: id, name, mediaType }) => {
    const url = chat.fileUrl(id);
    return { id, name, url, preview: mediaType.startsWith("image/") ? url : undefined };
  });

// Lazy, or each redrawn copy that never reaches the page would fetch the image again.
const renderImage = (src, alt) => src && element("img", { loading: "lazy", src, alt });

export const renderFile = ({ name, url, preview }) =>
  element("a", { href: url, download: name, title: name }, renderImage(preview, name) || name);

/** Uploads what is picked, pasted or dropped, at once. A file that has arrived goes to `setFiles`. */
export function mountTray(form, { chat, getFiles, setFiles }) {
  const { text: box, attach, picker } = form.elements;
  const tray = form.querySelector(".tray");
  const uploads = new Set(); // Each is under way, or has a `problem`.
  let queue = Promise.resolve(); // One at a time, so that files keep their order.
  const underWay = () => [...uploads].filter(({ problem }) => !problem);
  const items = () => [...getFiles(), ...uploads];
  const draw = () => morphdom(tray, element("ul", {}, ...items().map(renderItem)), { childrenOnly: true });

  function add(file) {
    const upload = { name: file.name, controller: new AbortController() };
    if (getFiles().length + underWay().length < MOST_FILES) queue = queue.then(() => transfer(file, upload));
    else upload.problem = `A message can have at most ${MOST_FILES} files.`;
    uploads.add(upload);
    draw();
  }

  async function transfer(file, upload) {
    try {
      const id = await chat.upload(file, { signal: upload.controller.signal });
      const arrived = { id, name: file.name, preview: await thumbnail(file) };
      // The same file gets the same id, so one that is added twice is there once.
      if (uploads.delete(upload)) setFiles([...getFiles().filter((other) => other.id !== id), arrived]);
    } catch (error) {
      upload.problem = error instanceof FormationError ? error.message : "It is a folder, or cannot be read.";
      draw();
    }
  }

  attach.addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    [...picker.files].forEach(add);
    picker.value = ""; // Or picking the same file again would be no change.
    box.focus();
  });
  document.addEventListener("paste", (event) => {
    const { files, types } = event.clipboardData;
    // Word and Excel put a picture of the copied text beside it.
    if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    [...files].forEach(add);
  });
  for (const type of ["dragover", "drop"])
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // Or the browser would leave the page to show the file.
      if (type === "drop") [...event.dataTransfer.files].forEach(add);
    });
  onAction(tray, {
    remove(button) {
      const item = items()[button.value];
      if (uploads.delete(item)) item.controller.abort();
      setFiles(getFiles().filter((file) => file !== item));
      box.focus();
    },
  });

  return {
    draw,
    /** Waits for the uploads under way, and says whether all arrived. Problems that were already shown are dropped. */
    async finish() {
      const awaited = underWay();
      for (const upload of uploads) if (upload.problem) uploads.delete(upload);
      draw();
      await queue;
      return awaited.every(({ problem }) => !problem);
    },
  };
}

const renderItem = ({ id, name, preview, problem }, index) =>
  element(
    "li",
    {},
    renderImage(preview, ""),
    problem
      ? element("p", { role: "alert" }, `${name}: ${problem}`)
      : element("span", { title: name }, id ? name : `Uploading ${name}…`),
    actionButton("remove", "✕", { value: index, "aria-label": `Remove ${name}` }),
  );

/** Small enough to be stored with the draft. A file that the browser cannot read as an image has none. */
async function thumbnail(file) {
  const image = await createImageBitmap(file).catch(() => {});
  if (!image) return;
  const scale = THUMBNAIL_PIXELS / Math.max(image.width, image.height);
  const [width, height] = [image.width, image.height].map((side) => Math.ceil(side * scale));
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  image.close();
  return canvas.toDataURL();
}
