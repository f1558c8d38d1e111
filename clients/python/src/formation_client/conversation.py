import asyncio
import base64
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any, Literal, NotRequired, TypedDict, TypeVar
from uuid import uuid4

from . import feed
from .errors import FormationError
from .files import check_size
from .lifecycle import ExpectedError, Outcome, Scope, Stream, Success, UnexpectedFailure
from .link import Id, Link, as_id
from .state import Answer, Event, Input, State, is_finished

IfBusy = Literal["queue", "reject", "interrupt"]
Rating = Literal["up", "down"]
SentRole = Literal["user", "app"]
T = TypeVar("T")
NO_VALUE: Any = object()
"""None is a value that a tool can return."""


class ClientTool(TypedDict):
    """A tool that the reader's side runs. The model's call of it becomes an input."""

    name: str
    description: NotRequired[str]
    parameters: NotRequired[Mapping[str, Any]]
    """The JSON Schema of the arguments, an object."""


class Sent(TypedDict):
    message_id: str
    run_id: str | None
    """None if the conversation was paused."""
    duplicate: bool


class PostedMessage(TypedDict):
    role: Literal["user", "agent", "staff", "app"]
    text: NotRequired[str]
    """Only a message with files can do without."""
    message_id: NotRequired[Id]
    author_name: NotRequired[str | None]
    created_at: NotRequired[datetime | str | None]
    """With a time zone. It is shown, and never sets the order."""
    attachments: NotRequired[Sequence[str]]


class Posted(TypedDict):
    posted: int
    duplicates: int


class Stopped(TypedDict):
    run_id: str
    status: str


def value_of(outcome: Outcome[T] | None) -> T:
    """The value of a success. Any other outcome, or none, is raised."""
    match outcome:
        case Success(value):
            return value
        case ExpectedError(error) | UnexpectedFailure(error):
            raise error
    raise FormationError("closed", "The client or scope was closed.", 503)


def _id_or_random(message_id: Id | None) -> str:
    return uuid4().hex if message_id is None else as_id(message_id)


def _as_json(message: PostedMessage) -> dict[str, object]:
    """A date with no zone goes as it is, so that Formation refuses it by its place in the batch."""
    if not isinstance(message, Mapping):
        raise TypeError("post takes a list of messages, each a dict.")
    fields: dict[str, object] = {**message, "message_id": _id_or_random(message.get("message_id"))}
    if isinstance(moment := fields.get("created_at"), date):
        fields["created_at"] = moment.isoformat()
    return fields


@dataclass(frozen=True)
class Conversation:
    """One reader's view of one conversation. It holds no connection until a stream is read."""

    scope: Scope
    link: Link

    async def send(
        self,
        text: str,
        *,
        message_id: Id | None = None,
        context: Mapping[str, Any] | None = None,
        replaces: Id | None = None,
        if_busy: IfBusy | None = None,
        attachments: Sequence[str] = (),
        role: SentRole | None = None,
        client_tools: Sequence[ClientTool] | None = None,
    ) -> Sent:
        """Sending the same `message_id` again starts no second run.

        `replaces` is an earlier `message_id`: that exchange and all later ones are removed for good.
        With the role `app`, no reader sees the message, so the agent speaks first.
        `client_tools` are offered to this run alone.
        """
        return await self.link.call(
            "send",
            message_id=_id_or_random(message_id),
            text=text,
            context=None if context is None else dict(context),
            replaces=None if replaces is None else as_id(replaces),
            if_busy=if_busy,
            attachments=attachments or None,
            role=role,
            client_tools=client_tools or None,
        )

    async def post(self, messages: Iterable[PostedMessage]) -> Posted:
        """Appends 1 to 200 messages, all or none, and starts no run. A known `message_id` is a duplicate."""
        return await self.link.call("post", messages=[_as_json(message) for message in messages])

    async def pause(self) -> None:
        """Leaves the conversation to people. Unfinished runs are cancelled, and a message starts none."""
        await self.link.call("pause", paused=True)

    async def resume(self) -> None:
        """The agent answers again, from the next message on."""
        await self.link.call("pause", paused=False)

    async def upload(self, data: bytes, *, name: str, media_type: str | None = None) -> str:
        """Returns an id for `send`'s `attachments`. The server judges the type by the content."""
        check_size(len(data))
        fields = {"name": name, "media_type": media_type or "application/octet-stream"}
        uploaded = await self.link.call("upload", **fields, data=base64.b64encode(data).decode())
        return uploaded["attachment_id"]

    async def read_file(self, attachment_id: str) -> bytes:
        return (await self.link.retrying(lambda: self.link.file(attachment_id))).content

    async def respond(
        self, input_id: str, *, approved: bool | None = None, value: Any = NO_VALUE, error: str | None = None
    ) -> Input:
        """Answers an input. The first answer stands, and a different one raises `already_decided`.

        A confirmation takes `approved`, and a client tool a JSON `value` or an `error`.
        A sign-in takes its code as `value`, or `approved=False`.
        """
        answer = {"approved": approved, "error": error}
        given = {name: each for name, each in answer.items() if each is not None}
        if value is not NO_VALUE:
            given["value"] = value
        if len(given) != 1:
            raise TypeError("respond takes exactly one of approved, value and error.")
        return (await self.link.call("respond", input_id=input_id, **given))["input"]

    async def rate(self, message_id: str, rating: Rating | None, *, comment: str | None = None) -> None:
        """`message_id` is a reply's id in the feed. None takes the rating back."""
        await self.link.call("rate", message_id=message_id, rating=rating, comment=comment)

    async def rename(self, title: str) -> None:
        await self.link.call("rename", title=title)

    async def erase(self) -> None:
        await self.link.call("erase")

    async def snapshot(self, *, limit: int | None = None, before: str | None = None) -> State:
        return await self.link.call("snapshot", limit=limit, before=before)

    async def stop(self, run_id: str | None = None) -> list[Stopped]:
        """Stops one run, or with no `run_id` every unfinished one."""
        if run_id is not None:
            return [await self.link.call("cancel", run_id=run_id)]
        runs = (await self.snapshot(limit=1))["runs"]
        # Newest first, or a queued run would start as the one before it stops.
        return [
            await self.link.call("cancel", run_id=run["id"]) for run in reversed(runs) if not is_finished(run)
        ]

    def subscribe(
        self, *, after: int | None = None, limit: int | None = None, abort: asyncio.Event | None = None
    ) -> Stream[feed.Snapshot | Event]:
        """Every event after `after`, in order. Without it, and after any gap, a snapshot comes first."""
        return self.scope.stream(lambda: feed.updates(self.link, after, limit), abort=abort)

    def watch(self, *, limit: int | None = None, abort: asyncio.Event | None = None) -> Stream[State]:
        """The conversation's state, now and after each change."""
        return self.scope.stream(lambda: feed.states(self.link, limit), abort=abort)

    def follow(self, run_id: str | None, *, abort: asyncio.Event | None = None) -> Stream[Answer]:
        """One run and its reply so far, until the run has finished."""
        return self.scope.stream(lambda: feed.answers(self.link, run_id), abort=abort)

    async def reply(self, run_id: str | None, *, timeout: float | None = None) -> str:
        """Waits for a run's final text. If there is none, the code says why, such as `conversation_paused`."""
        async with asyncio.timeout(timeout), self.follow(run_id) as answers:
            while not is_finished((answer := value_of(await anext(answers, None))).run):
                pass
        if answer.run["status"] == "cancelled":
            raise FormationError("run_cancelled", "The run was stopped.", 409)
        if answer.run["status"] == "failed":
            error = answer.run["error"]
            raise FormationError(
                "run_failed", f"The run failed: {error['code']}.", 409, reason=error.get("reason")
            )
        return answer.text
