"""Serves AG-UI's `HttpAgent` from the public feed."""

import itertools
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from . import feed
from .conversation import Conversation
from .errors import FormationError, invalid
from .lifecycle import ExpectedError, Outcome, Success
from .serving import Response, event_stream, read_object, refuse
from .state import Message, Run, is_finished, sent_id, text_of

HEARTBEAT_SECONDS = 15


@dataclass(frozen=True)
class RunInput:
    thread_id: str
    run_id: str
    questions: list[tuple[str, str]]
    """The id and text of each user message that no answer follows."""
    stop: bool

    @classmethod
    def parse(cls, body: bytes) -> "RunInput":
        match request := read_object(body):
            case {"threadId": str(thread_id), "runId": str(run_id), "messages": list(messages)}:
                props = request.get("forwardedProps")
                stop = isinstance(props, dict) and props.get("stop") is True
                last = list(itertools.takewhile(_is_from_user, reversed(messages)))
                return cls(thread_id, run_id, [_question(message) for message in reversed(last)], stop)
        raise invalid("The body needs threadId, runId and messages.")


def _is_from_user(message: object) -> bool:
    return isinstance(message, dict) and message.get("role") == "user"


def _question(message: dict[str, Any]) -> tuple[str, str]:
    match message:
        case {"id": str(message_id), "content": str(text)}:
            return message_id, text
        case {"id": str(message_id), "content": list(parts)}:
            return message_id, "\n".join(map(_text, parts))
    raise invalid("A user message needs an id and content.")


def _text(part: object) -> str:
    match part:
        case {"type": "text", "text": str(text)}:
            return text
    raise invalid("A message can hold only text, not files or data.")


async def run_agent(conversation: Conversation, request: RunInput) -> Response:
    """Sends or stops, then streams the conversation until its newest run has finished."""
    try:
        if request.stop:
            await conversation.stop()
        else:
            # One that came back with the history is a duplicate, and starts nothing.
            for message_id, text in request.questions:
                await conversation.send(text, message_id=message_id)
        return await event_stream(
            conversation.scope.stream(lambda: _events(conversation, request)),
            # HttpAgent would take a bare end of the body for a finished run.
            interrupted=_frames(_error("interrupted", "The answer was interrupted. Run again to resume it.")),
            heartbeat=HEARTBEAT_SECONDS,
        )
    except FormationError as error:
        return refuse(error)


async def _events(conversation: Conversation, request: RunInput) -> AsyncGenerator[Outcome[bytes]]:
    ids = {"threadId": request.thread_id, "runId": request.run_id}
    yield Success(_frames({"type": "RUN_STARTED", **ids}))
    transcript = Transcript()
    awaited = None
    async with aclosing(feed.states(conversation.link, None)) as outcomes:
        async for outcome in outcomes:
            match outcome:
                case ExpectedError(FormationError(code=code, message=message)):
                    yield Success(_frames(_error(code, message)))
                    return
                case Success(state):
                    awaited = awaited or {run["id"] for run in state["runs"]}
                    runs = [run for run in state["runs"] if run["id"] in awaited]
                    events = list(transcript.update(state["messages"]))
                    if all(map(is_finished, runs)):
                        yield Success(_frames(*events, *transcript.end(), _ending(runs, ids, bool(awaited))))
                        return
                    if events:
                        yield Success(_frames(*events))


def _ending(runs: list[Run], ids: dict[str, str], expected_runs: bool) -> dict[str, Any]:
    match runs:
        case [] if expected_runs:
            return _error("run_not_found", "This reader can no longer see the run.")
        case [*_, {"status": "failed", "error": {"code": str(code)}}]:
            return _error(code, f"The run failed: {code}.")
        case [*_, {"status": "cancelled"}]:
            return {"type": "RUN_FINISHED", **ids, "outcome": {"type": "cancelled"}}
    return {"type": "RUN_FINISHED", **ids, "outcome": {"type": "success"}}


def _error(code: str, message: str) -> dict[str, Any]:
    return {"type": "RUN_ERROR", "code": code, "message": message}


def _frames(*events: dict[str, Any]) -> bytes:
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


class Transcript:
    """Remembers what the client shows, and gives the events that bring it up to date."""

    def __init__(self) -> None:
        self._shown: dict[str, Message] | None = None
        self._open_id: str | None = None

    def update(self, messages: list[Message]) -> Iterator[dict[str, Any]]:
        shown, self._shown = self._shown, {message["id"]: message for message in messages}
        changes = [
            (message, text_of(message), text_of(shown.get(message["id"])))
            for message in messages
            if shown is not None and message is not shown.get(message["id"])
        ]
        if (
            shown is None
            or not shown.keys() <= self._shown.keys()
            or any(new != old and (_role(m) == "user" or not new.startswith(old)) for m, new, old in changes)
        ):
            # Only a snapshot can take text back, and it deletes any message that it leaves out.
            yield from self.end()
            yield {"type": "MESSAGES_SNAPSHOT", "messages": [_message(m) for m in messages if text_of(m)]}
            return
        for message, new, old in changes:
            if new != old:
                yield from self._append(message["id"], new[len(old) :])
            if message["status"] != "streaming" and message["id"] == self._open_id:
                yield from self.end()

    def end(self) -> Iterator[dict[str, Any]]:
        if self._open_id:
            yield {"type": "TEXT_MESSAGE_END", "messageId": self._open_id}
            self._open_id = None

    def _append(self, message_id: str, text: str) -> Iterator[dict[str, Any]]:
        if self._open_id != message_id:
            yield from self.end()
            self._open_id = message_id
            yield {"type": "TEXT_MESSAGE_START", "messageId": message_id, "role": "assistant"}
        yield {"type": "TEXT_MESSAGE_CONTENT", "messageId": message_id, "delta": text}


def _role(message: Message) -> str:
    return "user" if message["actor"]["kind"] == "user" else "assistant"


def _message(message: Message) -> dict[str, str]:
    return {"id": sent_id(message["id"]), "role": _role(message), "content": text_of(message)}
