// Draws one question with all that came of it, from the feed alone. That is why a reload shows the same.
import { actionButton, element } from "./dom.js";
import { attachedTo, renderFile } from "./files.js";
import { isFinished, textOf } from "./formation/browser.js";
import { renderMarkdown } from "./markdown.js";

const DECISIONS = { approved: "Confirmed", denied: "Declined", expired: "Expired" };

/** A posted message has no run, and where the agent spoke first there is no question. */
export function renderExchange(exchange, chat) {
  const { id, question, run, progress = [], inputs = [], message: reply } = exchange;
  return element(
    "article",
    { id },
    question && renderWritten(question, chat, exchange.mayEdit),
    ...progress.map((notice) => element("p", { class: "note" }, textOf(notice))),
    ...inputs.map(renderConfirmation),
    reply && element("div", { class: "reply", id: reply.id }, renderParts(reply)),
    run && isFinished(run) && renderEnding(run, reply, exchange.mayRegenerate),
  );
}

function renderWritten(message, chat, mayEdit) {
  const parts = renderParts(message, attachedTo(message, chat).map(renderFile));
  const { kind, name } = message.actor;
  if (kind === "user")
    return element("div", { class: "question" }, parts, mayEdit && actionButton("edit", "Edit"));
  return element("div", { class: `reply ${kind}` }, kind === "staff" && element("b", {}, name), parts);
}

function renderParts(message, files = []) {
  const parts = message.parts
    .filter(({ kind }) => kind === "text")
    .map(({ text, format }) =>
      format === "markdown"
        ? renderMarkdown(text, { draft: message.status !== "complete" })
        : element("div", { class: "plain" }, text),
    );
  return element(
    "div",
    { class: "parts" },
    ...parts,
    files.length && element("div", { class: "files" }, ...files),
  );
}

function renderConfirmation(input) {
  const rows = Object.entries(input.arguments).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  const decision =
    input.status === "pending"
      ? [
          actionButton("confirm", "Confirm", { class: "primary" }),
          actionButton("decline", "Decline", { class: "" }),
        ]
      : [element("p", { class: "note" }, DECISIONS[input.status])];
  return element(
    "fieldset",
    { id: input.id },
    element("legend", {}, input.title),
    element("dl", {}, ...rows),
    ...decision,
  );
}

function renderEnding(run, reply, mayRegenerate) {
  const note = { cancelled: "Stopped", failed: `Failed: ${run.error?.code}` }[run.status];
  const rate = (value, label) =>
    actionButton("rate", label, { value, "aria-pressed": reply.rating === value });
  return element(
    "footer",
    {},
    note && element("span", { class: "note" }, note),
    ...(textOf(reply) ? [rate("up", "Helpful"), rate("down", "Not helpful")] : []),
    mayRegenerate && actionButton("regenerate", "Regenerate"),
  );
}
