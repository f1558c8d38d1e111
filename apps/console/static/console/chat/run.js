// The line under an exchange: how its run stands, and what can be done about it.
import { isFinished } from "../../formation-client/browser.js";
import { place } from "../page.js";
import { button, element, scroller } from "./dom.js";

const STATUS_LABELS = {
  queued: "Queued",
  running: "Working",
  waiting_input: "Waiting for approval",
  completed: "Completed",
  failed: "Failed",
  cancelled: "Stopped",
};
// By `error.reason`, or else by `error.code`.
const FAILURES = {
  agent_too_large: "The agent's instructions and tools do not fit the model. Shorten them, or choose a larger model.",
  context_overflow: "This message is too long for the model. Shorten it, or send it in parts.",
  content_filtered: "The provider's content filter refused the message or its answer. Put it another way.",
  provider_error: "The model's provider failed or refused the request. Try again in a moment.",
  truncated: "The answer was cut short. Ask for the rest, or for a shorter one.",
  invalid_reply: "The model gave no usable answer. Try again, or put it another way.",
  disclosure_denied: "The answer used a tool source that may not be shown here. Start a new chat.",
  step_limit: "The agent ran out of steps. Ask for one thing at a time.",
  internal: "Formation could not finish the answer. Try again.",
};

export class RunView {
  #failure = element("p", "notice error");
  #badge = element("span", "badge");
  #link = element("a", "");
  #rated = element("span", "badge");
  #withdraw = button("Cancel", { action: "cancel", needs: "commands_enabled" });
  #regenerate = button("Regenerate", { action: "regenerate", needs: "rewrite" });
  #thumbs = [
    button("Good answer", { action: "rate", rating: "up" }, { icon: "up" }),
    button("Bad answer", { action: "rate", rating: "down" }, { icon: "down" }),
  ];
  #comment = button("Comment", { action: "comment" });
  #controls = element("div", "controls");
  #shownFrom = [];
  root = element("div", "run");

  show(run, { question, reply, inputs }) {
    const isAsking = inputs.some(({ status }) => status === "pending");
    const from = [run, question, isAsking, reply?.id, reply?.rating];
    if (from.every((value, index) => value === this.#shownFrom[index])) return;
    this.#shownFrom = from;

    const { id, status, error } = run;
    Object.assign(this.root.dataset, { id, status });
    this.#badge.dataset.state = status;
    const label = isAsking ? "Waiting for confirmation" : (STATUS_LABELS[status] ?? status);
    this.#badge.textContent = label + (error ? `: ${error.reason ?? error.code}` : "");
    this.#failure.textContent = error && (FAILURES[error.reason] ?? FAILURES[error.code] ?? FAILURES.internal);
    this.#link.href = scroller.dataset.runUrl.replace("RUN", id);
    this.#link.textContent = (!isAsking && { waiting_input: "Review the tool call", failed: "See why" }[status]) || "View run";
    this.#rated.textContent = `Rated ${(this.#rated.dataset.state = reply?.rating)}`;
    for (const thumb of this.#thumbs) thumb.ariaPressed = thumb.dataset.rating === reply?.rating;

    const isOver = isFinished(run);
    const canAct = "interactive" in scroller.dataset;
    const controls = [
      status === "queued" && this.#withdraw,
      isOver && question && this.#regenerate,
      ...(isOver && reply ? this.#thumbs : []),
      reply?.rating && this.#comment,
    ];
    place(this.#controls, controls.filter(Boolean));
    const parts = [error && this.#failure, this.#badge, this.#link, canAct ? this.#controls : reply?.rating && this.#rated];
    place(this.root, parts.filter(Boolean));
  }
}
