"""When a server is asked for its tools, and whether a turn waits for the answer."""

import asyncio
import contextvars
import time
from collections.abc import Coroutine
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone

from apps.tools.client import list_tools
from apps.tools.credentials import want_scopes
from apps.tools.listings import Listing, known_tools, listed_row, store_listing, stored_listing
from apps.tools.models import ToolSource
from apps.tools.session import SignInNeeded, SourceError
from formation.database import in_thread
from formation.loops import next_round_retries
from formation.tasks import shielded

T = TypeVar("T")

FRESH_FOR = timedelta(minutes=1)
# An older one is not worth the time that it saves, unless its server is slow.
USABLE_FOR = timedelta(minutes=10)
# Longer than a listing may take, so that tries do not overlap.
RETRY_HUNG_AFTER = timedelta(seconds=15)
# A server that fails sooner is asked again by each turn, which then has its tools as soon as it is back.
HUNG_SECONDS = 2

# The event loop holds its tasks only weakly.
_refreshes: set[asyncio.Task[Any]] = set()


def fresh_listing(source: ToolSource) -> Listing | None:
    """The stored one, unless its server is due to be asked again."""
    if source.is_per_actor and not source.credential:
        return Listing(wants_sign_in=True)
    listed_at = source.listed.listed_at
    is_fresh = listed_at and timezone.now() - listed_at <= FRESH_FOR
    listing = stored_listing(source) if is_fresh else None
    return listing if listing and not listing.error and not listing.stray_guards(source).names else None


async def current_listing(source: ToolSource) -> Listing:
    if fresh := fresh_listing(source):
        return fresh
    listing = stored_listing(source)
    if listing is None or (listing.error and not listing.hung):
        # So that a reader who stops the run does not leave the next one to wait again.
        return await shielded(_start(_refresh(source)))
    assert source.listed.listed_at
    age = timezone.now() - source.listed.listed_at
    # A stray guard may name a tool that the server has added since.
    if not listing.hung and (age > USABLE_FOR or listing.stray_guards(source).names):
        answered, _ = await asyncio.wait([_start(_refresh_or_keep(source, listing))], timeout=HUNG_SECONDS)
        return answered.pop().result() if answered else listing
    if age > (RETRY_HUNG_AFTER if listing.hung else FRESH_FOR):
        _start(_refresh_unless_claimed(source))
    return listing


async def ask_server(source: ToolSource) -> Listing:
    began = time.monotonic()
    try:
        return Listing(tools=await list_tools(source))
    except SignInNeeded as error:
        await in_thread(want_scopes, source, error.scopes)
        return Listing(tools=known_tools(source), error=str(error), wants_sign_in=True)
    except SourceError as error:
        hung = time.monotonic() - began > HUNG_SECONDS
        return Listing(tools=known_tools(source), error=str(error), hung=hung)


async def _refresh(source: ToolSource) -> Listing:
    listing = await ask_server(source)
    await in_thread(store_listing, source, listing)
    return listing


async def _refresh_or_keep(source: ToolSource, listing: Listing) -> Listing:
    with next_round_retries("Refreshing a listing"):
        return await _refresh(source)
    return listing


async def _refresh_unless_claimed(source: ToolSource) -> None:
    """Of all the turns that found the listing old, on any worker, one asks."""
    unclaimed = listed_row(source).filter(listed_at=source.listed.listed_at)
    with next_round_retries("Refreshing a listing"):
        if await in_thread(unclaimed.update, listed_at=timezone.now()):
            await _refresh(source)


def _start(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work, context=contextvars.Context())
    _refreshes.add(task)
    task.add_done_callback(_refreshes.discard)
    return task
