"""The feed's shapes, and the reducer that folds events into a snapshot."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict, TypeVar, cast


class Actor(TypedDict):
    id: str
    kind: Literal["user", "agent", "staff"]
    name: str


class Part(TypedDict):
    id: str
    kind: str
    text: str
    format: Literal["markdown", "plain"]
    streaming: bool


class FilePart(TypedDict):
    id: str
    kind: Literal["file"]
    attachmentId: str
    name: str
    mediaType: str
    size: int


class Message(TypedDict):
    id: str
    actor: Actor
    status: Literal["streaming", "complete", "failed"]
    parts: list[Part]
    """After the text, a user's message has a `FilePart` for each file. `files_of` gives those."""
    createdAt: str
    runId: NotRequired[str]
    """On the messages that a run wrote, and so on none that was posted."""
    attemptId: NotRequired[str]
    rating: NotRequired[Literal["up", "down"]]


class Run(TypedDict):
    id: str
    status: Literal["queued", "running", "waiting_input", "completed", "failed", "cancelled"]
    messageId: str
    """The message that it answers. The feed lacks one that has the role `app`."""
    error: NotRequired[dict[str, str]]
    """A `code`, and for some failures a `reason`."""


class Input(TypedDict):
    """A tool call that the reader is asked to confirm."""

    id: str
    runId: str
    kind: Literal["confirmation"]
    status: Literal["pending", "approved", "denied", "expired"]
    tool: str
    title: str
    arguments: dict[str, Any]


class State(TypedDict):
    """A snapshot, or a snapshot with later events applied."""

    conversationId: str
    sequence: int
    paused: bool
    """While it is, people answer, and a message starts no run."""
    messages: list[Message]
    runs: list[Run]
    inputs: list[Input]
    hasMore: NotRequired[bool]


class Event(TypedDict):
    version: int
    conversationId: str
    eventId: str
    sequence: int
    data: dict[str, Any]


class OutOfStep(Exception):
    """The event does not follow from the state. Only a new snapshot mends that."""


Item = TypeVar("Item", Input, Message, Part, Run)


def reduce(state: State, event: Event) -> State:
    """Returns the state after `event`, and leaves `state` as it was."""
    sequence = event["sequence"]
    if sequence <= state["sequence"]:
        return state
    if sequence != state["sequence"] + 1:
        raise OutOfStep(f"Event {sequence} does not follow {state['sequence']}.")
    after: State = {**state, "sequence": sequence}
    match event["data"]:
        case {"type": "message.upsert", "message": message}:
            after["messages"] = _upsert(state["messages"], message)
        case {"type": "run.upsert", "run": run}:
            after["runs"] = _upsert(state["runs"], run)
        case {"type": "input.upsert", "input": asked}:
            after["inputs"] = _upsert(state["inputs"], asked)
        case {"type": "conversation.upsert", "conversation": {"paused": paused}}:
            after["paused"] = paused
        case {"type": "text.delta", "messageId": message_id, "partId": part_id, "delta": delta}:
            draft = find(state["messages"], message_id)
            part = find(draft["parts"], part_id) if draft else None
            if not draft or not part:
                raise OutOfStep(f"Event {sequence} appends to a part that is not there.")
            longer: Part = {**part, "text": part["text"] + delta}
            draft = {**draft, "parts": _upsert(draft["parts"], longer)}
            after["messages"] = _upsert(state["messages"], draft)
    return after


def find(items: list[Item], item_id: str) -> Item | None:
    return next((item for item in reversed(items) if item["id"] == item_id), None)


def _upsert(items: list[Item], item: Item) -> list[Item]:
    changed = items.copy()
    for index in reversed(range(len(items))):  # What changes is nearly always at the end.
        if items[index]["id"] == item["id"]:
            changed[index] = item
            return changed
    changed.append(item)
    return changed


def is_finished(run: Run) -> bool:
    return run["status"] in ("completed", "failed", "cancelled")


def text_of(message: Message | None) -> str:
    return "".join(part["text"] for part in message["parts"] if part["kind"] == "text") if message else ""


def files_of(message: Message | None) -> list[FilePart]:
    return [cast(FilePart, part) for part in message["parts"] if part["kind"] == "file"] if message else []


def sent_id(feed_id: str) -> str:
    """The id that a user's message was sent with."""
    return feed_id.removeprefix("message:")


@dataclass(frozen=True)
class Answer:
    """One run and its reply so far."""

    run: Run
    message: Message | None
    progress: list[Message]
    inputs: list[Input] = field(default_factory=list)

    @property
    def text(self) -> str:
        return text_of(self.message)


def answer_of(state: State, run: Run) -> Answer:
    own = [message for message in state["messages"] if message.get("runId") == run["id"]]
    progress = [message for message in own if message["id"].startswith("progress:")]
    inputs = [asked for asked in state["inputs"] if asked["runId"] == run["id"]]
    return Answer(run, find(own, f"reply:{sent_id(run['messageId'])}"), progress, inputs)
