"""The tools that one turn offers, under names that every provider accepts and no two share."""

import asyncio
import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from apps.tools.client import ListedTool, SourceError, list_tools
from apps.tools.models import ToolSource
from formation.database import in_thread

NAME_CHARACTERS = 64


@dataclass(frozen=True, kw_only=True)
class OfferedTool:
    name: str
    """The model's name for it."""
    description: str
    parameters: dict[str, Any]
    source_id: str | None = None
    tool: str
    """The server's name for it."""
    repeatable: bool = False
    read_only: bool = False
    title: str = ""


async def offer_tools(
    sources: Sequence[ToolSource], *, reserved: Collection[str]
) -> tuple[list[OfferedTool], dict[str, str]]:
    """Also returns, by the source's name, why any could not be listed."""
    errors: dict[str, str] = {}

    async def listing(source: ToolSource) -> list[ListedTool]:
        try:
            tools = await list_tools(source)
        except SourceError as error:
            errors[source.name] = str(error)
            return [ListedTool(**tool) for tool in source.last_listing]
        # Release 0.1.0 reads this column, and fails on any other key.
        keys = ("name", "description", "parameters", "repeatable")
        if (listed := [{key: getattr(tool, key) for key in keys} for tool in tools]) != source.last_listing:
            await in_thread(ToolSource.objects.filter(pk=source.pk).update, last_listing=listed)
        return tools

    listings = await asyncio.gather(*map(listing, sources))
    return name_tools(list(zip(sources, listings, strict=True)), reserved=reserved), errors


def name_tools(
    listings: Sequence[tuple[ToolSource, Sequence[ListedTool]]], *, reserved: Collection[str]
) -> list[OfferedTool]:
    """A tool keeps its own name where it can. Otherwise it gets its source's, and then a hash."""
    pairs = [(source, tool) for source, tools in listings for tool in {t.name: t for t in tools}.values()]
    names = [_valid(tool.name) for _, tool in pairs]
    for rename in (_with_source, _with_hash):
        uses = Counter([*names, *reserved])
        names = [rename(*pair) if uses[name] > 1 else name for name, pair in zip(names, pairs, strict=True)]
    return [
        OfferedTool(
            name=name,
            description=tool.description,
            # OpenAI refuses an object schema that has no properties.
            parameters={"type": "object", "properties": {}, **tool.parameters},
            source_id=str(source.id),
            tool=tool.name,
            repeatable=tool.repeatable,
            read_only=tool.read_only,
            title=tool.title,
        )
        for name, (source, tool) in zip(names, pairs, strict=True)
    ]


def _valid(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    # Gemini wants a letter or an underscore first.
    return (name if re.match(r"[A-Za-z_]", name) else f"_{name}")[:NAME_CHARACTERS]


def _with_source(source: ToolSource, tool: ListedTool) -> str:
    return _valid(f"{source.name[:20]}_{tool.name}")


def _with_hash(source: ToolSource, tool: ListedTool) -> str:
    digest = hashlib.sha256(source.id.bytes + tool.name.encode()).hexdigest()[:10]
    return f"{_with_source(source, tool)[: NAME_CHARACTERS - len(digest) - 1]}_{digest}"
