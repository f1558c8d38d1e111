"""A source's last listing, kept in its row, or in a person's credential, so that all workers share it."""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.tools.definitions import ListedTool
from apps.tools.guards import StrayGuards
from apps.tools.models import ToolSource


@dataclass(frozen=True, kw_only=True)
class Listing:
    tools: list[ListedTool] = field(default_factory=list)
    """Kept while the server is down, so that the model learns of the outage and does not guess."""
    error: str = ""
    """Why the last try failed."""
    hung: bool = False
    """The last try was slow to fail."""
    wants_sign_in: bool = False
    """The person has no credential, or the server refused it."""

    def stray_guards(self, source: ToolSource) -> StrayGuards:
        """Until the server has answered at its present address, the roster stands in for its tools."""
        return source.stray_guards(None if self.error and not self.tools else _read_only(self))


def stored_listing(source: ToolSource) -> Listing | None:
    """None until the server has been asked with the URL, headers and auth that the source has now."""
    stored = source.listed.listing
    if not stored or stored["address"] != address_of(source):
        return None
    facts = {name: value for name, value in stored.items() if name != "address"}
    facts["tools"] = [ListedTool(**tool) for tool in stored["tools"]]
    return Listing(**facts)


def known_tools(source: ToolSource) -> list[ListedTool]:
    return (stored_listing(source) or Listing()).tools


@transaction.atomic
def store_listing(source: ToolSource, listing: Listing) -> None:
    row = listed_row(source)
    locked = row.select_for_update(no_key=True).defer("listing").first()
    if locked is None:
        return
    present = locked if isinstance(locked, ToolSource) else source
    unedited = address_of(present) == address_of(source)
    if unedited:
        row.update(listing={"address": address_of(source), **asdict(listing)}, listed_at=timezone.now())
    # A turn may offer these tools even so, and its calls are checked against the roster.
    if not listing.error and (unedited or not present.last_listing):
        row.update(last_listing=asdict(present.roster_after(_read_only(listing))))


def listed_row(source: ToolSource) -> QuerySet[Any]:
    model: Any = type(source.listed)
    return model.objects.filter(pk=source.listed.pk)


def _read_only(listing: Listing) -> dict[str, bool]:
    return {tool.name: tool.read_only for tool in listing.tools}


def address_of(source: ToolSource) -> str:
    """Of the headers as they are stored, so it needs no key and tells nothing about them."""
    # What an operator's own account listed is not for everybody, should the source become shared.
    whose = " per actor" if source.is_per_actor else ""
    return hashlib.sha256(f"{source.url} {vars(source)['headers']}{whose}".encode()).hexdigest()
