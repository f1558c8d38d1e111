"""Applying a document: it is tried, its guards are checked against the servers, and only then is it kept."""

import asyncio

from asgiref.sync import async_to_sync
from django.db import connection

from apps.definitions.documents import SOURCES, Settings
from apps.definitions.errors import Fault, InvalidDefinition
from apps.definitions.writing import Author, Outcome, write
from apps.tools.listings import Listing
from apps.tools.models import ToolSource

_GUARDS = ("confirmation_required", "approval_required")


def apply(document: Settings, author: Author, *, dry_run: bool = False) -> Outcome:
    # No transaction is open while a server is asked.
    outcome = write(document, author, dry_run=True)
    notes = _check_guards(outcome.sources)
    if not dry_run:
        outcome = write(document, author)
    outcome.notes += notes
    return outcome


def _check_guards(sources: list[ToolSource]) -> list[str]:
    guarded = [each for each in sources if each.enabled and any(getattr(each, name) for name in _GUARDS)]
    if not guarded:
        return []
    # Back to the pool, which must not run dry because another server is slow.
    connection.close()
    faults: list[Fault] = []
    notes: list[str] = []
    for source, listing in zip(guarded, async_to_sync(_listings)(guarded), strict=True):
        tools = {tool.name: tool.read_only for tool in listing.tools}
        basis = "The server lists"
        if listing.error:
            tools = source.last_listing.get("tools")
            basis = f"{listing.error} Its last listing has"
        if tools is None:
            notes.append(
                f"The guards of “{source}” are not checked, as it has never been listed. {listing.error}"
            )
            continue
        strays = source.stray_guards(tools).names
        faults += [
            Fault(
                (SOURCES, sources.index(source), field, index),
                f"“{name}” matches no tool. {basis}: {', '.join(tools) or 'none'}.",
            )
            for field in _GUARDS
            for index, name in enumerate(getattr(source, field))
            if name in strays
        ]
    if faults:
        raise InvalidDefinition(*faults)
    return notes


async def _listings(sources: list[ToolSource]) -> list[Listing]:
    return await asyncio.gather(*map(_listing, sources))


async def _listing(source: ToolSource) -> Listing:
    if source.is_per_actor:
        return Listing(error="The server is asked only as someone who has signed in.")
    from apps.tools.refreshing import ask_server  # The MCP SDK takes seconds to load.

    return await ask_server(source)
