// The whole element: the list of chats, the conversation, and whatever dialog is open.
import { Composer } from "./composer.jsx";
import { Button, Modal, Notice } from "./controls.jsx";
import { Transcript, UnsentView } from "./transcript.jsx";

/** @import { App, Dialog } from "../app.js" */
/** @import { ChatList } from "../chat-list.js" */

const CHANGES = /** @type {const} */ ([
  ["rename", "edit"],
  ["erase", "bin"],
]);

/** @param {{ app: App, isNarrow: boolean }} props */
export function Frame({ app, isNarrow }) {
  const { chat, state, dialog, login } = app;
  const list = app.allows("list") && app.account?.list;
  const problem = (login?.refusal && app.explain(login.refusal)) || chat?.refusal || app.problem;
  const status = chat?.isReconnecting ? "reconnecting" : chat && state?.paused && "paused";
  const closeDrawer = () => app.change({ isDrawerOpen: false });
  return (
    <div class="frame" data-dropping={app.isDropping || undefined}>
      {list && !isNarrow && <Chats app={app} list={list} />}
      <div class="chat" part="chat">
        <slot name="header" />
        {list && isNarrow && (
          <header class="bar" part="bar">
            <Button
              label={app.say("chats")}
              icon="list"
              aria-haspopup="dialog"
              onClick={() => app.change({ isDrawerOpen: true })}
            />
            <span dir="auto">{app.title}</span>
            <Button label={app.say("newChat")} icon="plus" onClick={() => app.open()} />
          </header>
        )}
        <div
          class="scroller"
          part="transcript"
          tabIndex={0}
          role="region"
          aria-label={app.say("conversation")}
        >
          <div>
            {state && <Transcript app={app} state={state} />}
            {chat?.outbox.messages.map((message) => (
              <UnsentView key={message} app={app} message={message} />
            ))}
          </div>
        </div>
        <div class="below">
          <div role="status" class="status">
            <Notice>{status && app.say(status)}</Notice>
          </div>
          <div role="alert" class="problem">
            <Notice look="error">{problem}</Notice>
          </div>
          {chat && <Composer app={app} chat={chat} />}
        </div>
        <slot name="footer" />
      </div>
      {list && isNarrow && app.isDrawerOpen && (
        <Modal name="drawer" label={app.say("chats")} onClose={closeDrawer}>
          <Chats app={app} list={list} onClose={closeDrawer} />
        </Modal>
      )}
      {dialog && <Ask app={app} dialog={dialog} />}
    </div>
  );
}

/** @param {{ app: App, list: ChatList, onClose?: () => void }} props */
function Chats({ app, list, onClose }) {
  /** @param {string} key */
  const opener = (key) => (/** @type {MouseEvent} */ event) => {
    if (!app.element.embedded && (event.ctrlKey || event.metaKey || event.shiftKey)) return;
    event.preventDefault();
    app.open(key);
  };
  const note = list.problem || (list.chats?.length === 0 && app.say("noChats"));
  return (
    <nav class="chats" part="chats" aria-label={app.say("chats")}>
      <header>
        <Button icon="plus" look="plain" onClick={() => app.open()}>
          {app.say("newChat")}
        </Button>
        {onClose && <Button label={app.say("close")} icon="cross" autofocus onClick={onClose} />}
      </header>
      <ul>
        {list.chats?.map((chat) => (
          <li key={chat.key}>
            <a
              href={app.linkTo(chat.key)}
              title={chat.title}
              dir="auto"
              aria-current={chat.key === app.chat?.key ? "page" : undefined}
              onClick={opener(chat.key)}
            >
              {chat.title}
            </a>
            {CHANGES.filter(([name]) => app.allows(name)).map(([name, icon]) => (
              <Button
                key={name}
                label={app.say(name)}
                icon={icon}
                aria-description={chat.title}
                onClick={() => list[name](chat)}
              />
            ))}
          </li>
        ))}
      </ul>
      {note && <small>{note}</small>}
      {list.hasMore && <Button label={app.say("olderChats")} onClick={() => list.showMore()} />}
    </nav>
  );
}

/** @param {{ app: App, dialog: Dialog }} props */
function Ask({ app, dialog: { title, note, verb, field, problem } }) {
  const onClose = () => app.change({ dialog: undefined });
  const onSubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    app.acceptDialog(field?.value.trim() ?? "");
  };
  return (
    <Modal name="dialog" label={title} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <h2>{title}</h2>
        {note && <p>{note}</p>}
        {field && (
          <input
            {...field}
            aria-label={title}
            autocomplete="off"
            dir="auto"
            onInput={({ currentTarget }) => (field.value = currentTarget.value)}
          />
        )}
        {problem && (
          <p class="notice error" role="alert">
            {problem}
          </p>
        )}
        <div class="choices">
          <Button label={app.say("cancel")} look="plain" onClick={onClose} />
          <Button label={app.say(verb)} look={field ? "primary" : "primary danger"} type="submit" />
        </div>
      </form>
    </Modal>
  );
}
