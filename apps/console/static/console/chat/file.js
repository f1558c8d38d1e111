import { fileUrl } from "../../formation-client/files.js";
import { element, iconOf, scroller } from "./dom.js";

const PICTURES = ["image/png", "image/jpeg", "image/webp", "image/gif"];

function sizeOf(bytes) {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

/** A list item that links to a stored file. The server lets a browser save it, and never run it. */
export function fileItem({ attachmentId, name, mediaType, size }) {
  const href = fileUrl(scroller.dataset.filesUrl, attachmentId);
  const about = [element("span", "", name), element("small", "", sizeOf(size))];
  const link = element("a", "", PICTURES.includes(mediaType) ? pictureAt(href) : iconOf("file"), ...about);
  link.dataset.type = mediaType;
  return element("li", "", Object.assign(link, { href, title: name, download: name }));
}

/** One that came from a chat platform and was not stored. */
export function unusableItem({ name, problem }) {
  const about = element("div", "", iconOf("file"), element("span", "", name), element("small", "", problem));
  return element("li", "unusable", Object.assign(about, { title: name }));
}

function pictureAt(src) {
  const picture = Object.assign(element("img", ""), { alt: "", loading: "lazy", src });
  picture.addEventListener("error", () => picture.replaceWith(iconOf("file")));
  return picture;
}
