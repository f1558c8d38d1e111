import { button, element } from "./dom.js";

const STATUS_LABELS = { pending: "Needs confirmation", approved: "Confirmed", denied: "Denied", expired: "Expired" };

export class ConfirmationView {
  #input;
  root = element("section", "card confirmation");

  show(input) {
    if (input === this.#input) return;
    this.#input = input;
    const isPending = input.status === "pending";
    const badge = element("span", "badge", STATUS_LABELS[input.status] ?? input.status);
    badge.dataset.state = input.status;
    this.root.dataset.id = input.id;
    this.root.classList.toggle("attention", isPending);
    this.root.replaceChildren(
      element("h3", "", input.title, input.title !== input.tool && element("code", "", input.tool), badge),
      element("pre", "", JSON.stringify(input.arguments, null, 2)),
    );
    if (!isPending) return;
    const confirm = button("Confirm", { action: "confirm", needs: "confirm" }, { look: "primary" });
    const deny = button("Deny", { action: "deny", needs: "confirm" }, { look: "" });
    this.root.append(element("div", "actions", confirm, deny));
  }
}
