"""What the rest of Formation knows of a chat platform."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Protocol
from uuid import UUID

from pydantic import StringConstraints

from apps.connectors.chat.errors import Declined, PlatformError
from apps.connectors.chat.files import SentFile
from apps.connectors.chat.quotes import Quote
from apps.connectors.models import Scope

Payload = dict[str, Any]
"""One event, as the platform sent it."""

Address = dict[str, Any]
"""Where an answer goes. Only the platform that made it reads it."""

Content = dict[str, Any]
"""One rendered message, as fields of the platform's request."""

# Short enough that a key made of two still fits an id.
ShortId = Annotated[str, StringConstraints(pattern=r"^[!-~]{1,120}$")]


@dataclass(frozen=True, kw_only=True)
class Inbound:
    """A person's new message that is, or may be, meant for the agent."""

    conversation_key: str
    message_id: str
    actor_id: str
    actor_name: str
    text: str
    scope: Scope
    address: Address
    quotes: Sequence[Quote] = ()
    files: Sequence[SentFile] = ()
    album_id: str = ""
    """Shared by the messages of one send, where the platform makes one for each file."""
    joins_thread: bool = False
    """It calls the agent into a thread, whose earlier messages the platform can list."""
    only_if_joined: bool = False
    """A reply in a thread, or a part of an album. It is for the agent if that thread or album is."""
    outsider: bool = False
    """The sender's organisation is not the installation's, so "*" does not cover them."""


@dataclass(frozen=True)
class Finding:
    ok: bool | None
    """None for what has not been verified."""
    message: str

    @classmethod
    def of(cls, credential: str, error: PlatformError, remedy: str) -> "Finding":
        """The remedy is offered only if the platform was reached and said no."""
        return cls(False, f"{credential}: {error} {remedy}" if isinstance(error, Declined) else str(error))


class Chat(Protocol):
    """One address on a platform."""

    history_lag_seconds: float
    """How long after a post was sent `find` may still miss it."""

    def render(self, markdown: str) -> list[Content]:
        """The messages that show this text and ping nobody. There is at least one."""

    async def post(self, content: Content, marker: str) -> str:
        """Send a new message, and return its id."""

    def with_buttons(self, messages: list[Content], input_id: UUID) -> list[Content]:
        """The same messages with that input's `Button.pair`, which the last one holds."""

    async def replace_buttons(self, message_id: str, content: Content) -> None:
        """Make the message that holds buttons show `content` alone. This is safe to repeat."""

    async def find(self, marker: str) -> str | None:
        """The id of the message that was posted with that marker, if the platform can show that it was."""
