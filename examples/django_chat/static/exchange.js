// Draws one question with all that came of it, from the feed alone. That is why a reload shows the same.
import { actionButton, element } from "./dom.js";
import { attachedTo, renderFile } from "./files.js";
import { isFinished, textOf } from "./formation/browser.js";
import { renderMarkdown } from "./markdown.js";

const DECISIONS = { approved: "Confirmed", denied: "Declined", expired: "Expired" };

export function renderExchange({ question, run, progress, inputs, message: reply, isLast }, chat) {
  const files = attachedTo(question, chat).map(renderFile);
  return element(
    "article",
    { id: question.id },
    element("div", { class: "question" }, renderParts(question, files), actionButton("edit", "Edit")),
    ...progress.map((notice) => element("p", { class: "note" }, textOf(notice))),
    ...inputs.map(renderConfirmation),
    reply && element("div", { class: "reply", id: reply.id }, renderParts(reply)),
    isFinished(run) && renderEnding(run, reply, isLast),
  );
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

function renderEnding(run, reply, isLast) {
  const note = { cancelled: "Stopped", failed: `Failed: ${run.error?.code}` }[run.status];
  const rate = (value, label) =>
    actionButton("rate", label, { value, "aria-pressed": reply.rating === value });
  return element(
    "footer",
    {},
    note && element("span", { class: "note" }, note),
    ...(textOf(reply) ? [rate("up", "Helpful"), rate("down", "Not helpful")] : []),
    isLast && actionButton("regenerate", "Regenerate"),
  );
}
