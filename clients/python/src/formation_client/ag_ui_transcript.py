"""A conversation's messages as AG-UI events."""

from collections.abc import Iterable, Iterator
from typing import Any

from .ag_ui_files import media_part
from .state import Message, files_of, sent_id, text_of


class Transcript:
    """Remembers what the client shows, and gives the events that bring it up to date."""

    def __init__(self, on_screen: Iterable[str] = (), chat_url: str = "") -> None:
        self._chat_url = chat_url
        self._order = list(on_screen)
        self._shown: dict[str, Message] | None = None
        self._open_id: str | None = None

    def update(self, messages: list[Message]) -> Iterator[dict[str, Any]]:
        shown, self._shown = self._shown, {message["id"]: message for message in messages}
        changes = [
            (message, (shown or {}).get(message["id"]))
            for message in messages
            if shown is not None and message is not shown.get(message["id"])
        ]
        if (
            shown is None
            or not shown.keys() <= self._shown.keys()
            or not all(_only_grew(new, old, is_last=new is messages[-1]) for new, old in changes)
        ):
            yield from self.end()
            every = (_message(message, self._chat_url) for message in messages if _has_content(message))
            yield from self._snapshots(list(every))
            return
        for new, old in changes:
            if added := text_of(new)[len(text_of(old)) :]:
                yield from self._append(new["id"], added)
            if new["status"] != "streaming" and new["id"] == self._open_id:
                yield from self.end()

    def end(self) -> Iterator[dict[str, Any]]:
        if self._open_id:
            yield {"type": "TEXT_MESSAGE_END", "messageId": self._open_id}
            self._open_id = None

    def _snapshots(self, messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Only a snapshot can take text back. It deletes what it leaves out, but never moves a message."""
        order = [message["id"] for message in messages]
        wanted = set(order)
        kept = [message_id for message_id in self._order if message_id in wanted]
        for index, (has, wants) in enumerate(zip(kept, order, strict=False)):
            if has != wants:
                yield {"type": "MESSAGES_SNAPSHOT", "messages": messages[:index]}
                break
        self._order = order
        yield {"type": "MESSAGES_SNAPSHOT", "messages": messages}

    def _append(self, message_id: str, text: str) -> Iterator[dict[str, Any]]:
        if self._open_id != message_id:
            yield from self.end()
            self._open_id = message_id
            if message_id not in self._order:
                self._order.append(message_id)
            yield {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"}
        yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": text}


def _only_grew(new: Message, old: Message | None, *, is_last: bool) -> bool:
    """Whether text events can show the change. They add to a reply, or start one at the end."""
    now, before = text_of(new), text_of(old)
    if files_of(new) != files_of(old) or (old and new.get("rating") != old.get("rating")):
        return False
    return now == before or ("runId" in new and now.startswith(before) and bool(before or is_last))


def _has_content(message: Message) -> bool:
    return bool(text_of(message) or files_of(message))


def _message(message: Message, chat_url: str) -> dict[str, Any]:
    text, actor = text_of(message), message["actor"]
    media = [media_part(file, chat_url) for file in files_of(message)]
    if actor["kind"] == "user":
        parts = [{"type": "text", "text": text}, *media] if text else media
        return {"id": sent_id(message["id"]), "role": "user", "content": parts if media else text}
    shown: dict[str, Any] = {"id": sent_id(message["id"]), "role": "assistant", "content": text}
    # In AG-UI, an assistant's content can only be text.
    metadata: dict[str, Any] = {"rating": message.get("rating"), "files": media}
    if "runId" not in message:
        shown["name"] = actor["name"]
        metadata["author"] = {"kind": actor["kind"], "name": actor["name"]}
    metadata = {name: value for name, value in metadata.items() if value}
    return shown | ({"metadata": metadata} if metadata else {})
