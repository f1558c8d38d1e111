"""A source's last listing, kept in its row so that all workers share it."""

import hashlib
from dataclasses import asdict, dataclass, field

from django.utils import timezone

from apps.tools.definitions import ListedTool, read_tools
from apps.tools.models import ToolSource


@dataclass(frozen=True, kw_only=True)
class Listing:
    tools: list[ListedTool] = field(default_factory=list)
    """Kept while the server is down, so that the model learns of the outage and does not guess."""
    error: str = ""
    """Why the last try failed."""
    hung: bool = False
    """The last try was slow to fail."""


def stored_listing(source: ToolSource) -> Listing | None:
    """None until the server has been asked with the URL and headers that the source has now."""
    stored = source.listing
    if not stored or stored["address"] != _address(source):
        return None
    tools = [ListedTool(**tool) for tool in stored["tools"]]
    return Listing(tools=tools, error=stored["error"], hung=stored["hung"])


def known_tools(source: ToolSource) -> list[ListedTool]:
    if source.listing is None:
        return read_tools(
            {**tool, "inputSchema": tool["parameters"], "annotations": {"idempotentHint": tool["repeatable"]}}
            for tool in source.last_listing
        )
    return (stored_listing(source) or Listing()).tools


def store_listing(source: ToolSource, listing: Listing) -> None:
    unedited = ToolSource.objects.filter(pk=source.pk, url=source.url, headers=vars(source)["headers"])
    unedited.update(listing={"address": _address(source), **asdict(listing)}, listed_at=timezone.now())


def _address(source: ToolSource) -> str:
    """Of the headers as they are stored, so it needs no key and tells nothing about them."""
    return hashlib.sha256(f"{source.url} {vars(source)['headers']}".encode()).hexdigest()
