// The small pieces that the other views share.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { sizeOf } from "../draft.js";

/** @import { ComponentChildren } from "preact" */
/** @import { App } from "../app.js" */
/** @import { Attached } from "../draft.js" */

const THUMB =
  "M6.5 9L10 3c1.5 0 2.2 1.2 1.9 2.5L11.5 8H16c1 0 1.7.9 1.5 1.9l-1.2 5.6c-.2.9-.9 1.5-1.8 1.5h-8zM3 9v8";
const ICONS = {
  again: "M16 10a6 6 0 1 1-2-4.5L16 7.5M16 3.5v4h-4",
  bin: "M3 6h14M8 6V3h4v3M5 6l1 11h8l1-11",
  check: "M4 10.5l4 4 8-9",
  clip: "M16.5 9.5l-6.3 6.3a4 4 0 0 1-5.7-5.7l6.4-6.3a2.7 2.7 0 0 1 3.8 3.8l-6.3 6.3a1.3 1.3 0 0 1-1.9-1.9l5.7-5.7",
  copy: "M7.5 7.5h9v9h-9zM12.5 5V3.5h-9v9H5",
  cross: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  down: THUMB,
  edit: "M3.5 16.5l1-4L14 3l3 3-9.5 9.5z",
  file: "M11.5 2.5H5v15h10V6zM11.5 2.5V6H15",
  list: "M3 5h14M3 10h14M3 15h14",
  plus: "M10 4v12M4 10h12",
  send: "M10 16V4M4.5 9.5L10 4l5.5 5.5",
  stop: "M6 6h8v8H6z",
  up: THUMB,
};
const PICTURES = ["image/png", "image/jpeg", "image/webp", "image/gif"];
const SAID_FOR_MS = 1500;

/** @param {{ name: keyof typeof ICONS }} props */
const Icon = ({ name }) => (
  <svg class={`icon ${name}`} viewBox="0 0 20 20" aria-hidden="true">
    <path d={ICONS[name]} />
  </svg>
);

/**
 * With an `icon` and no children, the label is not shown but still names it.
 * @param {{ label?: string, icon?: keyof typeof ICONS, look?: string, children?: ComponentChildren, [other: string]: any }} props
 */
export function Button({ label, icon, look = "quiet", children, ...others }) {
  const name = icon && !children ? label : undefined;
  return (
    <button type="button" class={look} part={`button ${look}`} aria-label={name} title={name} {...others}>
      {icon && <Icon name={icon} />}
      {children ?? (!icon && label)}
    </button>
  );
}

/** With nothing to say, it is not there. @param {{ look?: string, children?: ComponentChildren }} props */
export const Notice = ({ look = "", children }) =>
  children ? (
    <p class={`notice ${look}`.trim()} part="notice">
      {children}
    </p>
  ) : null;

/** @param {{ app: App, text: string, isAnswer?: boolean }} props */
export function CopyButton({ app, text, isAnswer }) {
  const [said, setSaid] = useState(/** @type {"copied" | "selected" | undefined} */ (undefined));
  /** @param {MouseEvent} event */
  async function copy({ currentTarget }) {
    const around = /** @type {Element} */ (currentTarget).closest(".code, .exchange");
    const shown = around?.querySelector(isAnswer ? ".reply .text" : "pre");
    try {
      await navigator.clipboard.writeText(text);
      setSaid("copied");
    } catch {
      // Over plain HTTP there is no clipboard API, and a selection is left for Ctrl-C.
      if (shown) getSelection()?.selectAllChildren(shown);
      setSaid("selected");
    }
    setTimeout(() => setSaid(undefined), SAID_FOR_MS);
  }
  const icon = isAnswer ? (said ? "check" : "copy") : undefined;
  return <Button label={app.say(said ?? (isAnswer ? "copyAnswer" : "copy"))} icon={icon} onClick={copy} />;
}

/**
 * The backdrop takes the whole of the tap that closes it, so nothing beneath is pressed.
 * @param {{ name: string, label: string, onClose: () => void, children: ComponentChildren }} props
 */
export function Modal({ name, label, onClose, children }) {
  const ref = useRef(/** @type {HTMLDialogElement | null} */ (null));
  // A selection that is dragged out of a field ends in a click on the backdrop too.
  const isBackdropPressed = useRef(false);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector("input")?.select();
    return () => dialog?.close(); // Which gives the focus back to what had it.
  }, []);
  return (
    <dialog
      ref={ref}
      class={name}
      part={name}
      aria-label={label}
      onPointerDown={({ target }) => (isBackdropPressed.current = target === ref.current)}
      onClick={({ detail }) => isBackdropPressed.current && detail === 1 && onClose()}
      onCancel={(event) => (event.preventDefault(), onClose())}
    >
      {children}
    </dialog>
  );
}

/**
 * A link to a stored file. The proxy lets a browser save it, and never run it.
 * @param {{ app: App, file: Attached & { url?: string } }} props
 */
export function FileLink({ app, file: { attachmentId, name, mediaType, size, url } }) {
  const [isBroken, setBroken] = useState(false);
  const conversation = app.chat?.conversation;
  const href = conversation?.fileUrl(attachmentId) ?? url;
  /** A link cannot carry the headers of a login. @param {Event} event */
  function download(event) {
    if (!conversation || !app.element.headers) return;
    event.preventDefault();
    app.attempt(async () => {
      const inert = new Blob([await conversation.readFile(attachmentId)], {
        type: "application/octet-stream",
      });
      const link = Object.assign(document.createElement("a"), {
        href: URL.createObjectURL(inert),
        download: name,
      });
      link.click();
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    });
  }
  const isPicture = PICTURES.includes(mediaType) && !isBroken;
  return (
    <a href={href} title={name} download={name} onClick={download}>
      {isPicture ? (
        <img alt="" loading="lazy" src={href} onError={() => setBroken(true)} />
      ) : (
        <Icon name="file" />
      )}
      <span>{name}</span>
      <small>{sizeOf(size)}</small>
    </a>
  );
}

/** A file that cannot be opened, and why. @param {{ name: string, note: string, isProblem?: boolean }} props */
export const FileNote = ({ name, note, isProblem }) => (
  <div class={isProblem ? "refused" : undefined} role={isProblem ? "alert" : undefined} title={name}>
    <Icon name="file" />
    <span>{name}</span>
    <small>{note}</small>
  </div>
);
