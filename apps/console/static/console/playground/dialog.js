import { byId } from "../chat/dom.js";
import { explanationOf } from "./refusals.js";

const dialog = byId("dialog");
const [heading, about, answer, problem, accept] = ["h2", "p", "textarea", ".notice", ".primary"].map((part) => dialog.querySelector(part));
let act;

/** Asks before calling `then`, with the answer if there is a `field`. While that fails, what was typed stays. */
export function ask({ title, note, verb, field, then }) {
  act = then;
  heading.textContent = answer.ariaLabel = title;
  about.textContent = note;
  accept.textContent = verb;
  accept.classList.toggle("danger", !field);
  Object.assign(answer, { hidden: !field, value: "", ...field });
  problem.hidden = true;
  dialog.showModal();
  answer.select();
}

answer.addEventListener("keydown", submitOnEnter);
dialog.querySelector("[type=button]").addEventListener("click", () => dialog.close());
dialog.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (dialog.ariaBusy) return;
  dialog.ariaBusy = "true";
  try {
    await act(answer.value.trim());
    dialog.close();
  } catch (error) {
    Object.assign(problem, { textContent: explanationOf(error), hidden: false });
  }
  dialog.ariaBusy = null;
});

export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}
