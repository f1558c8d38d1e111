// What the buttons in the transcript do, by their `data-action`.
import { filesOf, sentId, textOf } from "../../formation-client/browser.js";
import { exchangesOf } from "../chat/transcript.js";
import { chat } from "./client.js";
import { beginEdit, focusBox } from "./composer.js";
import { ask } from "./dialog.js";
import { send } from "./outbox.js";
import { attempt } from "./refusals.js";

const LONGEST_COMMENT = 10_000;

const replacing = (question) => ({ text: textOf(question), files: filesOf(question), replaces: sentId(question.id) });

// A button that is about to disappear hands the focus to the box.
const ACTIONS = {
  edit: ({ question }) => beginEdit(replacing(question)),
  regenerate({ question, isLast }) {
    const then = () => (send(replacing(question)), focusBox());
    if (isLast) return then();
    ask({ title: "Regenerate this answer?", note: "Every message after it is removed for good.", verb: "Regenerate", then });
  },
  cancel: ({ run }) => (focusBox(), chat.stop(run.id)),
  confirm: ({ id }) => (focusBox(), chat.respond(id, { approved: true })),
  deny: ({ id }) => (focusBox(), chat.respond(id, { approved: false })),
  rate: ({ reply, rating }) => chat.rate(reply.id, rating === reply.rating ? null : rating),
  comment: ({ reply }) =>
    ask({
      title: "Comment on this answer",
      note: "Operators read it on the run's page. It replaces any earlier comment.",
      verb: "Save",
      field: { maxLength: LONGEST_COMMENT },
      then: (comment) => chat.rate(reply.id, reply.rating, { comment }),
    }),
};

export function act({ target, detail }, state) {
  const pressed = target.closest("[data-action]");
  // A double click would do it twice, or land on whatever has taken the button's place.
  if (!pressed || detail > 1) return;
  const { id } = pressed.closest("[data-id]").dataset;
  const exchanges = exchangesOf(state);
  const exchange = exchanges.find(({ question, run }) => id === question?.id || id === run?.id);
  attempt(() => ACTIONS[pressed.dataset.action]({ ...exchange, ...pressed.dataset, id, isLast: exchange === exchanges.at(-1) }));
}
