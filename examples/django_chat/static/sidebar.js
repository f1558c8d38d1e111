// The user's chats. Formation keeps the list and the titles, so the app has no table for them.
import { actionButton, ask, element, onAction } from "./dom.js";
import morphdom from "./morphdom/morphdom-esm.js";

/** Returns the function to call when the list may have changed. */
export function mountSidebar(nav, { client, feedOf, currentKey, home, attempt, report }) {
  const otherTabs = new BroadcastChannel("chats");
  let pages = 1;
  let latestLoad;

  async function load() {
    const thisLoad = (latestLoad = {});
    const chats = [];
    let cursor;
    for (let page = 0; page < pages && cursor !== null; page++) {
      const { conversations, next } = await client.conversations(feedOf(currentKey), { cursor });
      chats.push(...conversations);
      cursor = next;
    }
    if (thisLoad !== latestLoad) return;
    const list = element("ul", {}, ...chats.map(renderChat));
    const more = cursor && actionButton("more", "Older chats");
    morphdom(nav, element("nav", {}, list, more), { childrenOnly: true });
  }

  function renderChat({ conversation_key: key, title }) {
    title ||= "Untitled"; // A chat may begin with a file alone.
    return element(
      "li",
      { id: `chat:${key}`, "data-key": key },
      element("a", { href: encodeURIComponent(key), title, "aria-current": key === currentKey }, title),
      actionButton("rename", "Rename"),
      actionButton("erase", "Delete"),
    );
  }

  const refresh = () => load().catch(report);
  function changed() {
    otherTabs.postMessage(null);
    refresh();
  }
  function chatAt(button) {
    const { dataset, firstChild: link } = button.closest("li");
    return { key: dataset.key, title: link.textContent, chat: client.conversation(feedOf(dataset.key)) };
  }

  otherTabs.onmessage = refresh;
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  onAction(nav, {
    more() {
      pages++;
      refresh();
    },
    async rename(button) {
      const { chat, title } = chatAt(button);
      const chosen = await ask("Name of this chat", { yes: "Save", field: { value: title, maxlength: 200 } });
      if (chosen !== null) attempt(() => chat.rename(chosen).then(changed));
    },
    async erase(button) {
      const { chat, title, key } = chatAt(button);
      if ((await ask(`Delete “${title}” for good?`, { yes: "Delete" })) === null) return;
      attempt(async () => {
        await chat.erase();
        changed();
        if (key === currentKey) location.replace(home);
      });
    },
  });
  return changed;
}
