// The operator's chats on this connection.
import { button, byId, element, morph } from "../chat/dom.js";
import { addressOf, client, page, remembered, urlOf } from "./client.js";
import { ask } from "./dialog.js";
import { explanationOf } from "./refusals.js";
import { howToTurnOn, isOn, onSwitch, showAsOff } from "./switches.js";

const LONGEST_TITLE = 200;
const [list, note, more] = ["chat-list", "chat-note", "more-chats"].map(byId);
let pages = 1;
let loading;

export async function loadChats() {
  loading?.abort();
  const { signal } = (loading = new AbortController());
  if (!isOn("history")) return draw([], `To list your chats here: ${howToTurnOn("history")}`);
  const chats = [];
  let cursor;
  try {
    for (let left = pages; left && cursor !== null; left--) {
      const { conversations, next } = await client.conversations(urlOf(page.chat), { cursor, signal });
      chats.push(...conversations);
      cursor = next;
    }
    draw(chats, chats.length ? "" : "No chats yet.", cursor);
  } catch (error) {
    if (error.code === "capability_disabled") showAsOff("history");
    else if (!signal.aborted) draw([], explanationOf(error));
  }
}

function draw(chats, remark, next) {
  morph(list, element("ul", "", ...chats.map(rowOf)));
  Object.assign(note, { textContent: remark, hidden: !remark });
  more.hidden = !next;
}

function rowOf({ conversation_key, title }) {
  const name = conversation_key.slice(page.keyPrefix.length);
  const link = Object.assign(element("a", "", title), { href: addressOf(encodeURIComponent(name)) });
  if (name === page.chat) link.ariaCurrent = "page";
  const rename = button("Rename", { does: "rename" }, { icon: "edit" });
  const row = element("li", "", link, rename, button("Erase", { does: "erase" }, { icon: "bin" }));
  row.dataset.chat = name;
  return row;
}

const QUESTIONS = {
  rename: (name, title) => ({
    title: "Rename this chat",
    note: "Leave it empty to use the start of the first message.",
    verb: "Rename",
    field: { value: title, maxLength: LONGEST_TITLE },
    then: (chosen) => client.conversation(urlOf(name)).rename(chosen).then(loadChats),
  }),
  erase: (name, title) => ({
    title: `Erase “${title}”?`,
    note: "Its messages and runs are removed for good.",
    verb: "Erase",
    async then() {
      await client.conversation(urlOf(name)).erase();
      for (const kept of ["draft", "unsent"]) remembered(`${kept}:${name}`).forget();
      if (name === page.chat) location.replace(byId("new-chat").href);
      else await loadChats();
    },
  }),
};

list.addEventListener("click", ({ target }) => {
  const question = QUESTIONS[target.closest("[data-does]")?.dataset.does];
  const row = target.closest("li");
  if (question) ask(question(row.dataset.chat, row.firstChild.textContent));
});
more.addEventListener("click", () => (pages++, loadChats()));
// Another tab may have changed them.
addEventListener("focus", loadChats);
onSwitch(loadChats);
loadChats();
