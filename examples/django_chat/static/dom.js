/** Strings become text nodes, never markup. A child that is false, null or "" is left out. */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.filter(Boolean));
  return made;
}

export const actionButton = (action, label, attributes = {}) =>
  element("button", { type: "button", class: "quiet", "data-action": action, ...attributes }, label);

/** Sends clicks on `actionButton`s to `handlers`. Buttons carry no listeners, so they can be redrawn freely. */
export function onAction(container, handlers) {
  container.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-action]");
    if (button) handlers[button.dataset.action]?.(button);
  });
}

/** Asks in a modal dialog, with a text field if there is a `field`. Resolves to its text, or to null if dismissed. */
export function ask(question, { yes, no = "Cancel", field }) {
  const input = field && element("input", field);
  const dismiss = element("button", { type: "button" }, no);
  const form = element(
    "form",
    { method: "dialog" },
    element("label", {}, question, input),
    dismiss,
    element("button", { class: "primary", value: "yes" }, yes),
  );
  const dialog = document.body.appendChild(element("dialog", { "aria-label": question }, form));
  dismiss.onclick = () => dialog.close();
  dialog.showModal();
  input?.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue ? (input?.value ?? "") : null);
    };
  });
}
