"""A guard that matches no tool may have been meant for any of them, so it holds back all that it could be."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Aliases = Callable[[str], set[str]]


@dataclass(frozen=True)
class StrayGuards:
    names: list[str]
    guarded_a_read: bool
    """One of them last matched a read-only tool."""

    def hold_back(self, *, read_only: bool) -> bool:
        return bool(self.names) and (self.guarded_a_read or not read_only)

    def __str__(self) -> str:
        names = ", ".join(f"“{name}”" for name in self.names)
        offered = "none of this source’s tools" if self.guarded_a_read else "only its read-only tools"
        return (
            f"Approval or confirmation is required for {names}, but the server lists no such tool. "
            f"Until that is mended, {offered} are offered."
        )


@dataclass(frozen=True, kw_only=True)
class Roster:
    """What guards are matched against."""

    tools: Mapping[str, bool]
    """Whether each listed tool is read-only."""
    read_only_names: list[str] = field(default_factory=list)
    """The names that last matched a read-only tool. They outlast a new name for the tool or for its source."""

    def strays(self, guards: Iterable[str], aliases: Aliases) -> StrayGuards:
        unmatched = list(dict.fromkeys(guards))
        if unmatched:
            known = {name for tool in self.tools for name in aliases(tool)}
            unmatched = [name for name in unmatched if name.casefold() not in known]
        return StrayGuards(unmatched, any(name.casefold() in self.read_only_names for name in unmatched))

    def followed_by(self, tools: Mapping[str, bool], guards: Iterable[str], aliases: Aliases) -> "Roster":
        strays = {name.casefold() for name in Roster(tools=tools).strays(guards, aliases).names}
        present = {name for tool, read_only in tools.items() if read_only for name in aliases(tool)}
        return Roster(
            tools=tools, read_only_names=sorted(present | strays.intersection(self.read_only_names))
        )

    @classmethod
    def stored(cls, value: dict[str, Any]) -> "Roster":
        return cls(**{"tools": {}, **value})
