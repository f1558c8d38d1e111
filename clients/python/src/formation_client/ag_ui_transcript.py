"""A conversation's messages as AG-UI events."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .ag_ui_files import media_part
from .ag_ui_tools import call_messages
from .state import ClientToolInput, Message, State, card_of, files_of, sent_id, sources_of, text_of

CARD = "card"
# Without this, HttpAgent keeps the cards that a snapshot leaves out.
OWNS_CARDS = {"@ag-ui/client": {"authoritativeActivityTypes": [CARD]}}

Calls = dict[str | None, list[ClientToolInput]]
"""Calls of client tools, by the id of the message that they come before. None is the end."""


class Transcript:
    """Remembers what the client shows, and gives the events that bring it up to date."""

    def __init__(self, on_screen: Iterable[str] = (), chat_url: str = "") -> None:
        self._chat_url = chat_url
        self._order = list(on_screen)
        self._shown: dict[str, Message] | None = None
        self._calls: Calls = {}
        self._open_id: str | None = None

    def update(self, state: State) -> Iterator[dict[str, Any]]:
        messages = state["messages"]
        calls, self._calls = self._calls, _placed_calls(state)
        shown, self._shown = self._shown, {message["id"]: message for message in messages}
        changes = [
            (message, (shown or {}).get(message["id"]))
            for message in messages
            if shown is not None and message is not shown.get(message["id"])
        ]
        if (
            shown is None
            or calls != self._calls
            or not shown.keys() <= self._shown.keys()
            or not all(_only_grew(new, old, is_last=new is messages[-1]) for new, old in changes)
        ):
            yield from self.end()
            yield from self._snapshots(list(self._every(messages)))
            return
        for new, old in changes:
            if card := _card(new):
                yield from self.end()
                self._order.append(new["id"])
                yield {"type": "ACTIVITY_SNAPSHOT", "messageId": new["id"], **card}
            elif added := text_of(new)[len(text_of(old)) :]:
                yield from self._append(new["id"], added)
            if new["status"] != "streaming" and new["id"] == self._open_id:
                yield from self.end()

    def end(self) -> Iterator[dict[str, Any]]:
        if self._open_id:
            yield {"type": "TEXT_MESSAGE_END", "messageId": self._open_id}
            self._open_id = None

    def _every(self, messages: list[Message]) -> Iterator[dict[str, Any]]:
        for message in [*messages, None]:
            for call in self._calls.get(message["id"] if message else None, ()):
                yield from call_messages(call)
            if message and _has_content(message):
                yield _message(message, self._chat_url)

    def _snapshots(self, messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Only a snapshot can take text back. It deletes what it leaves out, but never moves a message."""
        order = [message["id"] for message in messages]
        wanted = set(order)
        kept = [message_id for message_id in self._order if message_id in wanted]
        for index, (has, wants) in enumerate(zip(kept, order, strict=False)):
            if has != wants:
                yield {"type": "MESSAGES_SNAPSHOT", "messages": messages[:index], "metadata": OWNS_CARDS}
                break
        self._order = order
        yield {"type": "MESSAGES_SNAPSHOT", "messages": messages, "metadata": OWNS_CARDS}

    def _append(self, message_id: str, text: str) -> Iterator[dict[str, Any]]:
        if self._open_id != message_id:
            yield from self.end()
            self._open_id = message_id
            if message_id not in self._order:
                self._order.append(message_id)
            yield {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"}
        yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": text}


def _placed_calls(state: State) -> Calls:
    """An input has no place among the messages. A run's calls go before its reply, or else after all that it has."""
    calls = [each for each in state["inputs"] if each["kind"] == "client_tool"]
    if not calls:
        return {}
    messages = state["messages"]
    asked = {run["messageId"]: run["id"] for run in state["runs"]}
    next_id: dict[str | None, str | None] = {}
    for message, following in zip(messages, [*(each["id"] for each in messages[1:]), None], strict=False):
        next_id[message.get("runId") or asked.get(message["id"])] = following
    next_id |= {each.get("runId"): each["id"] for each in messages if each["id"].startswith("reply:")}
    placed: Calls = defaultdict(list)
    for call in calls:
        placed[next_id.get(call["runId"])].append(call)
    return placed


def _only_grew(new: Message, old: Message | None, *, is_last: bool) -> bool:
    """Whether events can show the change. They add to a reply, or start a message at the end."""
    if card_of(new):
        return is_last and not old
    now, before = text_of(new), text_of(old)
    if files_of(new) != files_of(old) or (old and new.get("rating") != old.get("rating")):
        return False
    if sources_of(new) != sources_of(old):
        return False
    return now == before or ("runId" in new and now.startswith(before) and bool(before or is_last))


def _has_content(message: Message) -> bool:
    return bool(text_of(message) or files_of(message) or card_of(message))


def _card(message: Message) -> dict[str, Any] | None:
    if not (card := card_of(message)):
        return None
    return {
        "activityType": CARD,
        "content": {"type": card["type"], "text": text_of(message), "data": card["data"]},
    }


def _message(message: Message, chat_url: str) -> dict[str, Any]:
    if card := _card(message):
        return {"id": message["id"], "role": "activity", **card}
    text, actor = text_of(message), message["actor"]
    media = [media_part(file, chat_url) for file in files_of(message)]
    if actor["kind"] == "user":
        parts = [{"type": "text", "text": text}, *media] if text else media
        return {"id": sent_id(message["id"]), "role": "user", "content": parts if media else text}
    shown: dict[str, Any] = {"id": sent_id(message["id"]), "role": "assistant", "content": text}
    # In AG-UI, an assistant's content can only be text.
    sources = [
        {"url": each["url"], "title": each["title"], "cited": each["cited"]} for each in sources_of(message)
    ]
    metadata: dict[str, Any] = {"rating": message.get("rating"), "files": media, "sources": sources}
    if "runId" not in message:
        shown["name"] = actor["name"]
        metadata["author"] = {"kind": actor["kind"], "name": actor["name"]}
    metadata = {name: value for name, value in metadata.items() if value}
    return shown | ({"metadata": metadata} if metadata else {})
