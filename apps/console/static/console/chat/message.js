import { textOf } from "../../formation-client/browser.js";
import { place } from "../page.js";
import { button, element, scroller } from "./dom.js";
import { fileItem, unusableItem } from "./file.js";
import { TextView } from "./text.js";

const ITEMS = { file: fileItem, unusable_file: unusableItem };
const UNDELIVERED = { pending: "Not delivered yet. It will be tried again.", failed: "Not delivered.", withheld: "Not delivered: it was withheld." };

export class MessageView {
  #name = element("small", "");
  #text = new TextView();
  #files = element("ul", "files");
  #cutShort = element("p", "cut-short", "Cut short here.");
  #controls = element("div", "controls", button("Edit", { action: "edit", needs: "rewrite" }));
  #delivery = element("p", "delivery");
  #message;
  #undelivered;
  root = element("article", "message");

  show(message, { undelivered }) {
    const delivery = undelivered?.[message.id];
    if (message === this.#message && delivery === this.#undelivered) return;
    [this.#message, this.#undelivered] = [message, delivery];
    if (delivery) this.#showDelivery(delivery);
    const { id, actor, status, parts, createdAt } = message;
    const from = id.startsWith("progress:") ? "progress" : actor.kind;
    Object.assign(this.root.dataset, { id, from, status });
    this.#name.textContent = actor.name;
    this.#name.title = new Date(createdAt).toLocaleString();
    const text = textOf(message);
    this.#text.show(text, { isMarkdown: parts[0]?.format === "markdown", isWhole: status === "complete" });
    // A chat platform's files come one by one, as they are downloaded.
    const files = parts.filter(({ kind }) => kind in ITEMS).map((file) => ITEMS[file.kind](file));
    if (files.length !== this.#files.children.length) this.#files.replaceChildren(...files);
    const above = [this.#name, (text || !files.length) && this.#text.root, files.length && this.#files];
    const below = [status === "failed" && text && this.#cutShort, from === "user" && this.#controls, delivery && this.#delivery];
    place(this.root, [...above, ...below].filter(Boolean));
  }

  #showDelivery({ id, status, error }) {
    const isFirstTry = status === "pending" && !error;
    const href = scroller.dataset.deliveryUrl?.replace("DELIVERY", id);
    this.#delivery.classList.toggle("failure", !isFirstTry);
    this.#delivery.textContent = isFirstTry ? "Delivering…" : `${UNDELIVERED[status]} ${error} `;
    if (href && !isFirstTry) this.#delivery.append(Object.assign(element("a", "", "View delivery"), { href }));
  }
}
