"""What a reader is sent. SQL writes it, in the shapes that are declared here."""

from datetime import datetime
from typing import Annotated, Any, Literal, NotRequired
from uuid import UUID

from pydantic import Field, Json, WithJsonSchema

from apps.connectors.signed.operations import Document
from apps.conversations.models import ErrorReason, Rating, RunError, RunStatus
from formation.limits import MAX_SEQUENCE

SequenceNumber = Annotated[int, Field(ge=0, le=MAX_SEQUENCE)]


class FeedActor(Document):
    id: str
    kind: Literal["user", "agent", "staff"]
    name: str


class TextPart(Document):
    id: str
    kind: Literal["text"]
    text: str
    format: Literal["plain", "markdown"]
    streaming: bool


class FilePart(Document):
    id: str
    kind: Literal["file"]
    attachmentId: UUID
    name: str
    mediaType: str
    size: int
    """In bytes."""


class Link(Document):
    url: str
    title: str
    cited: bool
    """Whether the reply's text holds the address."""


class SourcePart(Link):
    """A link that a tool returned in this reply's run."""

    id: str
    kind: Literal["source"]


class CardData(Document):
    type: str
    data: dict[str, Any] | list[Any]


class DataPart(CardData):
    """A card, as a tool wrote it."""

    id: str
    kind: Literal["data"]


class FeedMessage(Document):
    id: str
    """`message:<message_id>`, `reply:<message_id>`, `progress:<id>` or `card:<id>`."""
    actor: FeedActor
    status: Literal["streaming", "complete", "failed"]
    parts: list[Annotated[TextPart | FilePart | SourcePart | DataPart, Field(discriminator="kind")]]
    """The text comes first."""
    createdAt: datetime
    runId: NotRequired[UUID]
    """On the messages that a run wrote."""
    attemptId: NotRequired[UUID]
    """On drafts. A retry has a new one."""
    rating: NotRequired[Rating]
    """On a reply that was rated."""


class Failure(Document):
    code: RunError
    reason: NotRequired[ErrorReason]


class FeedRun(Document):
    id: UUID
    status: RunStatus
    messageId: str
    """The message that it answers. The feed lacks one that has the role `app`."""
    error: NotRequired[Failure]


class ConfirmationInput(Document):
    """A tool call that waits, or waited, for the reader's yes or no."""

    id: UUID
    runId: UUID
    after: NotRequired[str]
    """The id of the last card or progress notice that the run had shown by then."""
    kind: Literal["confirmation"]
    status: Literal["pending", "approved", "denied", "expired"]
    tool: str
    title: str
    """The tool's title, or else its name."""
    arguments: dict[str, Any]
    """Written by the model. Empty once the run's bodies are erased."""


class ClientToolInput(Document):
    """A call that the page is to answer."""

    id: UUID
    runId: UUID
    after: NotRequired[str]
    """The id of the last card or progress notice that the run had shown by then."""
    kind: Literal["client_tool"]
    status: Literal["pending", "answered", "denied", "expired"]
    tool: str
    """As it was named in `client_tools`."""
    arguments: dict[str, Any]
    """Written by the model. Empty once the run's bodies are erased, as are `value` and `error`."""
    value: NotRequired[Any]
    error: NotRequired[str]


class SignInInput(Document):
    """The run needs the reader's own account with a tool source."""

    id: UUID
    runId: UUID
    after: NotRequired[str]
    """The id of the last card or progress notice that the run had shown by then."""
    kind: Literal["sign_in"]
    status: Literal["pending", "answered", "denied", "expired"]
    source: str
    url: str
    """For the reader to open. Empty if only the app can give the credential."""


FeedInput = Annotated[ConfirmationInput | ClientToolInput | SignInInput, Field(discriminator="kind")]


class Snapshot(Document):
    conversationId: str
    sequence: SequenceNumber
    paused: bool
    """While it is, people answer, and a message starts no run."""
    messages: list[FeedMessage]
    runs: list[FeedRun]
    inputs: list[FeedInput]
    hasMore: NotRequired[bool]
    """Present if `limit` or `before` was sent."""


class MessageUpsert(Document):
    """Replace the message with this id, keeping its position, or else append it."""

    type: Literal["message.upsert"]
    message: FeedMessage


class RunUpsert(Document):
    """Replace the run with this id, or else append it."""

    type: Literal["run.upsert"]
    run: FeedRun


class InputUpsert(Document):
    """Replace the input with this id, or else append it."""

    type: Literal["input.upsert"]
    input: FeedInput


class FeedConversation(Document):
    paused: bool


class ConversationUpsert(Document):
    """Set these fields of the snapshot."""

    type: Literal["conversation.upsert"]
    conversation: FeedConversation


class TextDelta(Document):
    """Append to a text part."""

    type: Literal["text.delta"]
    messageId: str
    partId: str
    delta: str


class FeedEvent(Document):
    """The `data:` of a `formation.event` frame."""

    version: Literal[1]
    conversationId: str
    eventId: UUID
    sequence: SequenceNumber
    data: Annotated[
        MessageUpsert | RunUpsert | InputUpsert | ConversationUpsert | TextDelta, Field(discriminator="type")
    ]


class Frame(Document):
    """One server-sent event. Comments are heartbeats. After a frame named `resnapshot`, take a new snapshot."""

    event: Literal["formation.event", "resnapshot"]
    id: NotRequired[str]
    """The event's sequence."""
    data: Json[FeedEvent | Annotated[dict[str, Any], WithJsonSchema({"const": {}})]]
    """A `FeedEvent`, or `{}` for `resnapshot`."""


class WebhookApproval(Document):
    id: UUID
    tool: str
    status: Literal["pending", "approved", "denied", "expired"]


class Webhook(Document):
    type: Literal[
        "reply", "progress", "card", "run_failed", "input", "handover", "approval", "message", "staff_message"
    ]
    delivery_id: UUID
    """The same on every try."""
    conversation_key: str
    in_reply_to: NotRequired[str]
    """Your own `message_id`. It comes with `run_id`, on all but `message` and `staff_message`."""
    run_id: NotRequired[UUID]
    text: str
    """Empty on `handover`, `approval` and a client tool's `input`."""
    sources: NotRequired[list[Link]]
    """On a `reply` that has any."""
    card: NotRequired[CardData]
    error: NotRequired[Failure]
    partial_text: NotRequired[str]
    """The reply up to the model's token limit."""
    input: NotRequired[FeedInput]
    approval: NotRequired[WebhookApproval]
    reason: NotRequired[str]
    """On `handover`. The model wrote it for staff, and not for the user."""
    actor_id: NotRequired[str]
    """The user, on `handover`, `message` and `staff_message`."""
    message_id: NotRequired[str]
    """It comes with `author_name` and `attachments`, on `message` and `staff_message`."""
    author_name: NotRequired[str]
    attachments: NotRequired[list[UUID]]
