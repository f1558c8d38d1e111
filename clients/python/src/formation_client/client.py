import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import Any, Literal, TypedDict

import httpx2

from .conversation import Conversation
from .lifecycle import Scope, UnexpectedFailure, log_failure
from .link import Id, Installation, Link, as_id


class ListedConversation(TypedDict):
    conversation_key: str
    title: str
    created_at: str
    updated_at: str


class ConversationPage(TypedDict):
    conversations: list[ListedConversation]
    next: str | None


class ClientScope(Scope):
    """A scope in which conversations can be opened."""

    def __init__(self, installation: Installation, **options: Any) -> None:
        super().__init__(**options)
        self._installation = installation

    def conversation(
        self,
        key: Id,
        *,
        actor_id: Id,
        actor_name: str | None = None,
        audience: Literal["private", "shared"] | None = None,
    ) -> Conversation:
        """`actor_id` comes from the app's own login, never from the request."""
        reader = {"conversation_key": as_id(key), "actor_id": as_id(actor_id)}
        sender = {"actor_name": actor_name or None, "audience": audience}
        return Conversation(self, Link(self._installation, reader, sender))

    async def conversations(
        self,
        *,
        actor_id: Id,
        key_prefix: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> ConversationPage:
        """An actor's conversations, the latest activity first. Pass a page's `next` as `cursor`."""
        return await self._link_of(actor_id).call("list", key_prefix=key_prefix, limit=limit, cursor=cursor)

    async def put_credential(
        self, *, actor_id: Id, source: str, token: str, expires_at: datetime | str | None = None
    ) -> None:
        """Stores the actor's own bearer token for the tool source of that name. `expires_at` needs a time zone."""
        expiry = expires_at.isoformat() if isinstance(expires_at, datetime) else expires_at
        await self._link_of(actor_id).call("put_credential", source=source, token=token, expires_at=expiry)

    async def delete_credential(self, *, actor_id: Id, source: str) -> None:
        """Signs the actor out of the tool source of that name."""
        await self._link_of(actor_id).call("delete_credential", source=source)

    def _link_of(self, actor_id: Id) -> Link:
        return Link(self._installation, {"actor_id": as_id(actor_id)}, {})

    def scope(self, *, abort: asyncio.Event | None = None) -> "ClientScope":
        """Closing the new scope closes its streams and no others."""
        return ClientScope(self._installation, parent=self, abort=abort)


class Formation(ClientScope):
    """The client of one generic connection, and the root owner of its streams.

    A link that says nothing for `silence` seconds is dead; heartbeats come every 15. The first retry waits up
    to `backoff` seconds, and each later one up to twice the last. `http` stays the caller's to close.
    """

    def __init__(
        self,
        url: str,
        install_id: str,
        secret: str,
        *,
        silence: float = 40,
        backoff: float = 0.25,
        http: httpx2.AsyncClient | None = None,
        on_failure: Callable[[UnexpectedFailure], object] = log_failure,
    ) -> None:
        for name, value in {"url": url, "install_id": install_id, "secret": secret}.items():
            if not value or not value.strip():
                raise ValueError(f"Formation needs a value for {name}.")
        url = url.strip().rstrip("/")
        if not url.lower().startswith(("http://", "https://")):
            raise ValueError("Formation's url must start with http:// or https://.")
        installation = Installation(url, install_id.strip(), secret.strip(), silence, backoff, http)
        super().__init__(installation, on_failure=on_failure)
