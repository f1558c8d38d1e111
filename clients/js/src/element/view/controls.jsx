// The small pieces that the other views share.
import { Component, createRef } from "preact";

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
export const Icon = ({ name }) => (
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

/** @extends {Component<{ app: App, text: string, isAnswer?: boolean }, { said?: "copied" | "selected" }>} */
export class CopyButton extends Component {
  /** @param {MouseEvent} event */
  copy = async ({ currentTarget }) => {
    const shown = /** @type {Element} */ (currentTarget)
      .closest(".code, .exchange")
      ?.querySelector(this.props.isAnswer ? ".reply .text" : "pre");
    try {
      await navigator.clipboard.writeText(this.props.text);
      this.setState({ said: "copied" });
    } catch {
      // Over plain HTTP there is no clipboard API, and a selection is left for Ctrl-C.
      if (shown) getSelection()?.selectAllChildren(shown);
      this.setState({ said: "selected" });
    }
    setTimeout(() => this.setState({ said: undefined }), SAID_FOR_MS);
  };

  render() {
    const { app, isAnswer } = this.props;
    const { said } = this.state;
    const icon = isAnswer ? (said ? "check" : "copy") : undefined;
    return (
      <Button label={app.say(said ?? (isAnswer ? "copyAnswer" : "copy"))} icon={icon} onClick={this.copy} />
    );
  }
}

/**
 * The backdrop takes the whole of the tap that closes it, so nothing beneath is pressed.
 * @extends {Component<{ name: string, label: string, onClose: () => void, children: ComponentChildren }>}
 */
export class Modal extends Component {
  dialog = createRef();
  /** @type {EventTarget | null} A selection that is dragged out of a field ends in a click on the backdrop too. */
  pressed = null;

  componentDidMount() {
    this.dialog.current.showModal();
    this.dialog.current.querySelector("input")?.select();
  }

  /** Closing gives the focus back to what had it. */
  componentWillUnmount() {
    this.dialog.current.close();
  }

  render() {
    const { name, label, onClose, children } = this.props;
    const onPointerDown = (/** @type {Event} */ { target }) => (this.pressed = target);
    const onClick = (/** @type {MouseEvent} */ { detail }) =>
      this.pressed === this.dialog.current && detail === 1 && onClose();
    const onCancel = (/** @type {Event} */ event) => (event.preventDefault(), onClose());
    return (
      <dialog
        ref={this.dialog}
        class={name}
        part={name}
        aria-label={label}
        {...{ onPointerDown, onClick, onCancel }}
      >
        {children}
      </dialog>
    );
  }
}

/**
 * A link to a stored file. The proxy lets a browser save it, and never run it.
 * @extends {Component<{ app: App, file: Attached & { url?: string } }, { isBroken?: boolean }>}
 */
export class FileLink extends Component {
  /** A link cannot carry the headers of a login. @param {Event} event */
  download = async (event) => {
    const { app, file } = this.props;
    const { chat } = app;
    if (!chat || !app.element.headers) return;
    event.preventDefault();
    app.attempt(async () => {
      const blob = await chat.conversation.readFile(file.attachmentId);
      const href = URL.createObjectURL(new Blob([blob], { type: "application/octet-stream" }));
      Object.assign(document.createElement("a"), { href, download: file.name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
  };

  render() {
    const { app, file } = this.props;
    const href = app.chat ? app.chat.conversation.fileUrl(file.attachmentId) : file.url;
    const isPicture = PICTURES.includes(file.mediaType) && !this.state.isBroken;
    return (
      <a href={href} title={file.name} download={file.name} onClick={this.download}>
        {isPicture ? (
          <img alt="" loading="lazy" src={href} onError={() => this.setState({ isBroken: true })} />
        ) : (
          <Icon name="file" />
        )}
        <span>{file.name}</span>
        <small>{sizeOf(file.size)}</small>
      </a>
    );
  }
}

/** A file that cannot be opened, and why. @param {{ name: string, note: string, isProblem?: boolean }} props */
export const FileNote = ({ name, note, isProblem }) => (
  <div class={isProblem ? "refused" : undefined} role={isProblem ? "alert" : undefined} title={name}>
    <Icon name="file" />
    <span>{name}</span>
    <small>{note}</small>
  </div>
);
