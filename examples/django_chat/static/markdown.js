// The one place where a model's text becomes elements.
import { actionButton, element, onAction } from "./dom.js";
import { closeMarkdown } from "./formation/browser.js";
import markdownIt from "./markdown-it/markdown-it.esm.min.mjs";

// HTML stays text. Images are off because loading one could carry the conversation to another site in its URL.
const parser = markdownIt({ html: false, linkify: true }).disable("image");
parser.validateLink = (url) => /^(https?:\/\/|mailto:)/i.test(url);

/** A draft is closed first, so that half-written markup does not show and then vanish. */
export function renderMarkdown(text, { draft }) {
  const body = element("div", { class: "markdown" });
  body.innerHTML = parser.render(draft ? closeMarkdown(text) : text);
  for (const link of body.querySelectorAll("a")) Object.assign(link, { target: "_blank", rel: "noreferrer" });
  for (const code of body.querySelectorAll("pre")) {
    const frame = element("div", { class: "code" }, actionButton("copy", "Copy"));
    code.replaceWith(frame);
    frame.append(code);
  }
  return body;
}

onAction(document, {
  async copy(button) {
    try {
      // Without its last line break, a command that is pasted into a shell does not run at once.
      await navigator.clipboard.writeText(button.nextElementSibling.textContent.replace(/\n$/, ""));
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser refused";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  },
});
