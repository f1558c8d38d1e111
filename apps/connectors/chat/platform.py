"""All that the rest of Formation may ask of a chat platform. Each platform's folder fills in one record."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from django.conf import settings

from apps.connectors.chat.actor_ids import ActorIds
from apps.connectors.chat.buttons import Press
from apps.connectors.chat.files import SentFile
from apps.connectors.chat.presenter import Presenter
from apps.connectors.chat.quotes import Quote
from apps.connectors.chat.types import Address, Chat, Finding, Inbound, Payload
from apps.connectors.models import Connector

Store = Callable[[Payload], Awaitable[None]]
"""Takes in one event. Once it returns, the event may be acknowledged."""
Working = Callable[[], Awaitable[None]]
"""Reports that events can arrive."""


def platforms_can_post() -> bool:
    """They post only to an HTTPS address."""
    return settings.FORMATION_PUBLIC_URL.startswith("https://")


async def _no_messages(connector: Connector, address: Address, after: str) -> list[Quote]:
    return []


@dataclass(frozen=True)
class Credential:
    name: str
    label: str
    help_text: str
    turns_on: str = ""
    """What an optional credential is for. Empty for a required one."""

    @property
    def required(self) -> bool:
        return not self.turns_on


@dataclass(frozen=True)
class Listening:
    """A worker's part in receiving: it fetches the events, or tells the platform where to post them."""

    needed: Callable[[Connector], bool]
    run: Callable[[Connector, Store, Working], Awaitable[None]]
    """It is called again whenever it returns or fails."""


@dataclass(frozen=True, kw_only=True)
class Platform:
    name: str
    credentials: tuple[Credential, ...]
    actor_ids: ActorIds
    check: Callable[[Connector], Awaitable[list[Finding]]]
    """Asks the platform whether it accepts the credentials."""
    set_up_context: Callable[[str, str, Mapping[str, str]], dict[str, Any]] = lambda *_: {}
    """What its set-up steps show, given the agent's name, the intake URL and the stored credentials."""

    route: str
    """The path to which it posts. `{id}` is the connection's."""
    receive: Callable[[Connector, Mapping[str, str], bytes], Awaitable[Payload]]
    """The event in a request's headers and body. Raises `Refusal` unless the platform sent it."""
    verified_by: str = ""
    """The credential that `receive` checks a request against. Empty for the connection's own secret."""
    response: Callable[[Payload], dict[str, Any]] = lambda _: {}
    """The body with which to acknowledge that request."""
    listening: Listening | None = None
    parse: Callable[[Connector, Payload], Awaitable[Inbound | Press | None]]
    answer_press: Callable[[Connector, Press, str], Awaitable[dict[str, Any]]]
    """Shows the text, if there is any, to the person who pressed and nobody else. Returns the response's body."""
    download: Callable[[Connector, SentFile], Awaitable[bytes]]
    """Raises `Unusable` or a `PlatformError`."""
    earlier_messages: Callable[[Connector, Address, str], Awaitable[list[Quote]]] = _no_messages
    """What allowed people wrote in the thread before that address, and after the message with that id, if any."""

    chat: Callable[[Connector, Address], Chat]
    presenter: Callable[[Connector, Address], Presenter]

    previews_in_groups: bool = False
    """It can show a draft to more than one person."""
    has_scope: bool = False
    """Operators choose where it streams, and whether it posts progress."""
    open_to_strangers: bool = False
    """Anyone can message the bot, so nobody is allowed at first and those refused are told their id."""
    check_secret: Callable[[str], None] | None = None
    """Set if its requests carry the connection's own secret. Raises `ValidationError` for one they cannot."""
