"""The tools that one turn offers, under names that no two share, and those that it leaves out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from apps.tools.definitions import ListedTool
from apps.tools.listings import Listing
from apps.tools.models import ToolSource

# The most that providers accept in one request.
TOOLS_PER_REQUEST = 128
NO_ROOM = f"a request holds at most {TOOLS_PER_REQUEST} tools"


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
    in_page: bool = False
    signs_in: bool = False
    """It stands in for its source's tools."""
    title: str = ""
    renamed_arguments: dict[str, str] = field(default_factory=dict)


def offer_tools(
    listings: Sequence[tuple[ToolSource, Listing]],
    *,
    reserved: Collection[str],
    builtins: int,
    can_confirm: bool,
) -> tuple[list[OfferedTool], dict[str, str]]:
    """Also returns, by the source's name, why it could not be listed and which of its tools were left out."""
    chosen: list[tuple[ToolSource, ListedTool]] = []
    errors: dict[str, list[str]] = defaultdict(list)
    for source, listing in listings:
        if listing.error:
            errors[source.name].append(listing.error)
        if listing.wants_sign_in:
            continue
        left_out: dict[str, list[str]] = defaultdict(list)
        strays = listing.stray_guards(source)
        for tool in listing.tools:
            unconfirmable = not can_confirm and source.names_for(tool.name, source.confirmation_required)
            if unconfirmable or not source.chooses(tool.name) or strays.hold_back(read_only=tool.read_only):
                continue
            if tool.unusable or len(chosen) + builtins >= TOOLS_PER_REQUEST:
                left_out[tool.unusable or NO_ROOM].append(tool.name)
            else:
                chosen.append((source, tool))
        if strays.names:
            errors[source.name].append(str(strays))
        for reason, names in left_out.items():
            errors[source.name].append(f"Left out, as {reason}: {', '.join(names)}.")
    return name_tools(chosen, reserved=reserved), {name: " ".join(said) for name, said in errors.items()}


def name_tools(
    tools: Sequence[tuple[ToolSource, ListedTool]], *, reserved: Collection[str]
) -> list[OfferedTool]:
    """A tool keeps its own name where it can. Otherwise it gets its source's, and then a hash."""
    options = [source.model_names(tool.name) for source, tool in tools]
    names = [option[0] for option in options]
    for choice in (1, 2):
        uses = Counter([*names, *reserved])
        names = [
            option[choice] if uses[name] > 1 else name for name, option in zip(names, options, strict=True)
        ]
    return [
        OfferedTool(
            name=name,
            description=tool.description,
            parameters=tool.parameters,
            source_id=str(source.id),
            tool=tool.name,
            repeatable=tool.repeatable,
            read_only=tool.read_only,
            title=tool.title,
            renamed_arguments=tool.renamed_arguments,
        )
        for name, (source, tool) in zip(names, tools, strict=True)
    ]
