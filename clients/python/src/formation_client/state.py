"""The feed's shapes, and the reducer that folds events into a snapshot."""

from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict, TypeVar, cast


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


class SourcePart(TypedDict):
    """A link that a tool returned."""

    id: str
    kind: Literal["source"]
    url: str
    title: str
    cited: bool
    """Whether the reply's text holds the address."""


class DataPart(TypedDict):
    """What a tool gave for a page to draw. Its message's text says the same in words."""

    id: str
    kind: Literal["data"]
    type: str
    data: Any


class Message(TypedDict):
    id: str
    actor: Actor
    status: Literal["streaming", "complete", "failed"]
    parts: list[Part]
    """Other kinds of part may follow the text. `files_of`, `sources_of` and `card_of` give those."""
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


class ConfirmationInput(TypedDict):
    """A tool call that the reader is asked to confirm."""

    id: str
    runId: str
    after: NotRequired[str]
    kind: Literal["confirmation"]
    status: Literal["pending", "approved", "denied", "expired"]
    tool: str
    title: str
    arguments: dict[str, Any]


class ClientToolInput(TypedDict):
    """A call of one of a send's `client_tools`. Once answered, it has a `value` or an `error`."""

    id: str
    runId: str
    after: NotRequired[str]
    kind: Literal["client_tool"]
    status: Literal["pending", "answered", "denied", "expired"]
    tool: str
    arguments: dict[str, Any]
    value: NotRequired[Any]
    error: NotRequired[str]


class SignInInput(TypedDict):
    """A tool source that needs the reader's own account. Signing in at `url` gives the code that answers it."""

    id: str
    runId: str
    after: NotRequired[str]
    kind: Literal["sign_in"]
    status: Literal["pending", "answered", "denied", "expired"]
    source: str
    url: str


Input: TypeAlias = ConfirmationInput | ClientToolInput | SignInInput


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


def sources_of(message: Message | None) -> list[SourcePart]:
    """The links that a reply's tools returned, the cited ones first."""
    return (
        [cast(SourcePart, part) for part in message["parts"] if part["kind"] == "source"] if message else []
    )


def card_of(message: Message | None) -> DataPart | None:
    """A card's `type` and `data`, or None for any other message."""
    parts = message["parts"] if message else []
    return next((cast(DataPart, part) for part in parts if part["kind"] == "data"), None)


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
    cards: list[Message] = field(default_factory=list)

    @property
    def text(self) -> str:
        return text_of(self.message)


def answer_of(state: State, run: Run) -> Answer:
    own = [message for message in state["messages"] if message.get("runId") == run["id"]]
    progress = [message for message in own if message["id"].startswith("progress:")]
    inputs = [asked for asked in state["inputs"] if asked["runId"] == run["id"]]
    cards = [message for message in own if card_of(message)]
    return Answer(run, find(own, f"reply:{sent_id(run['messageId'])}"), progress, inputs, cards)
