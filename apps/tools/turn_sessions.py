"""A turn has one session with each server that has sessions. It is stored, so any worker can take it up."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID

import httpx2
from mcp.client.oauth import OAuthError

from apps.tools.client import call_tool
from apps.tools.handshakes import Handshake
from apps.tools.links import Link, link_to
from apps.tools.listening import connect, stop_listening
from apps.tools.models import ToolSession, ToolSource
from apps.tools.oauth import auth_for
from apps.tools.results import ToolResult
from apps.tools.session import SourceError, TurnedAway
from formation.database import in_thread, persistently
from formation.encryption import MissingKey
from formation.outbound import outbound_client

CLOSING_SECONDS = 5
STARTED_AFRESH = (
    "[The server had ended its session, so this call ran in a new one. "
    "Whatever earlier calls left open there is gone.]"
)


@dataclass
class _Held:
    handshake: Handshake
    address: str


def _address(source: ToolSource) -> str:
    """Someone who signs in again may have chosen another account."""
    return f"{source.url} {source.credential and source.credential.pk}"


class TurnSessions:
    """One step's hold on them."""

    def __init__(self, run_id: UUID) -> None:
        self._run_id = run_id
        self._held: dict[UUID, _Held] = {}
        self._opening: dict[UUID, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def call(
        self,
        source: ToolSource,
        name: str,
        arguments: dict[str, Any],
        *,
        meta: dict[str, str],
        read_only: bool = False,
    ) -> ToolResult:
        began = asyncio.get_running_loop().time()
        with link_to(source).in_use() as link:
            # On a new connection, a call that may have an effect cannot be left in doubt by an old one's end.
            call = partial(
                call_tool, source, name, arguments, meta=meta, link=link if read_only else None, began=began
            )
            first = await self._handshake(source, link, began)
            try:
                return await call(handshake=first)
            except TurnedAway:
                second = await self._handshake(source, link, began, refused=first)
                if not first.session_id and second.version == first.version and not second.session_id:
                    raise
            result = await call(handshake=second)
        return replace(result, text=f"{STARTED_AFRESH}\n{result.text}") if first.session_id else result

    async def _handshake(
        self, source: ToolSource, link: Link, began: float, refused: Handshake | None = None
    ) -> Handshake:
        async with self._opening[source.pk]:
            held = self._held.get(source.pk)
            if held and held.address == _address(source) and held.handshake is not refused:
                return held.handshake
            if link.handshake and not refused:
                return link.handshake
            stored = None if held else await persistently(self._stored, source)
            handshake = await connect(self._run_id, source, stored, began=began)
            if handshake.session_id and not stored:
                await persistently(self._store, source, handshake)
            link.handshake = handshake if handshake.is_stateless else None
            self._held[source.pk] = _Held(handshake, _address(source))
            return handshake

    def _stored(self, source: ToolSource) -> Handshake | None:
        rows = ToolSession.objects.filter(run_id=self._run_id, source=source, url=source.url)
        row = rows.filter(credential=source.credential).first()
        try:
            return Handshake(**row.handshake) if row else None
        except MissingKey as error:
            raise SourceError(str(error)) from None

    def _store(self, source: ToolSource, handshake: Handshake) -> None:
        values = {"url": source.url, "credential": source.credential, "handshake": asdict(handshake)}
        ToolSession.objects.update_or_create(values, run_id=self._run_id, source=source)


async def close(row: ToolSession) -> None:
    """The server is asked once. If it does not hear, the session is left to expire there."""
    # The source's present headers are not for an address that it has left, nor the id for its new one.
    row.source.credential = row.credential
    if row.url == row.source.url and bool(row.credential) == row.source.is_per_actor:
        with suppress(httpx2.HTTPError, TimeoutError, MissingKey, OAuthError):
            handshake = Handshake(**row.handshake)
            async with (
                asyncio.timeout(CLOSING_SECONDS),
                outbound_client(headers=row.source.headers, cookies=handshake.cookies) as http,
                http.stream(
                    "DELETE", handshake.endpoint, headers=handshake.headers, auth=auth_for(row.source)
                ),
            ):
                pass
    stop_listening(row.run_id)
    await in_thread(ToolSession.objects.filter(pk=row.pk).delete)
