"""What differs between two states of an agent, and which of it deserves a second look."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from apps.definitions.documents import CONNECTIONS, SOURCES, Settings, State
from apps.tools.models import ToolSource
from formation.credentials import origin_of

NARROW_TO_WIDE = ToolSource.Disclosure.values[::-1]


@dataclass(frozen=True, kw_only=True)
class Change:
    section: str = ""
    """Empty for the agent itself."""
    name: str = ""
    field: str = ""
    """Empty where a whole source or connection came or went."""
    before: Any = None
    after: Any = None
    is_secret: bool = False
    warning: str = ""

    @property
    def path(self) -> str:
        return ".".join(step for step in (self.section, self.name, self.field) if step)

    @property
    def action(self) -> str:
        if self.field:
            return "changed"
        return "added" if self.before is None else "removed"


def same(one: Any, other: Any) -> bool:
    """To Python, 1 equals true."""
    return json.dumps(one, sort_keys=True, default=str) == json.dumps(other, sort_keys=True, default=str)


def changes_between(old: State, new: State) -> list[Change]:
    changes = list(_of_row("", old.agent or None, new.agent))
    for section in (SOURCES, CONNECTIONS):
        before, after = getattr(old, section), getattr(new, section)
        for pk in before | after:
            changes += _of_row(section, before.get(pk), after.get(pk))
    return changes


def _of_row(section: str, old: Settings | None, new: Settings | None) -> Iterator[Change]:
    name = (new or old or {})["name"] if section else ""
    if old is None or new is None:
        yield Change(section=section, name=name, before=old, after=new)
        return
    for field, after in new.items():
        if not same(before := old.get(field), after):
            warning = warning_about(section, field, old, new)
            yield Change(section=section, name=name, field=field, before=before, after=after, warning=warning)


def warning_about(section: str, field: str, old: Settings, new: Settings) -> str:
    before: Any = old.get(field)
    after = new[field]
    match field:
        case "approval_required" if lost := _only_in(before, after):
            return f"Removes a guard: {lost} no longer waits for an operator’s approval."
        case "confirmation_required" if lost := _only_in(before, after):
            return f"Removes a guard: {lost} no longer waits for the person who asked."
        case "allowed_tools" if before is not None and (after is None or _only_in(after, before)):
            return f"Offers more tools: {'all that the server lists' if after is None else _only_in(after, before)}."
        case "disclosure" if NARROW_TO_WIDE.index(after) > NARROW_TO_WIDE.index(before):
            return "More people may see this source’s results."
        case "disclosure":
            return "Conversations that used this source are hidden from anyone it leaves out."
        case "actors" if _lists_more(old, new):
            return "More people may see this source’s results."
        case "url" if origin_of(before) != origin_of(after):
            forgotten = ", and everybody’s sign-ins are forgotten" * (
                old["auth"] == ToolSource.Auth.PER_ACTOR
            )
            return f"Its calls go to another server{forgotten}."
        case "auth" if before == ToolSource.Auth.PER_ACTOR:
            return (
                "Everybody’s sign-ins are forgotten, and the source is called with the same headers for all."
            )
        case "enabled" if section and after:
            return "Its tools are offered again."
        case "enabled" if not section and not after:
            return "Its conversations are hidden, and its unfinished runs fail."
        case "public_parts" | "stream_remarks" if after:
            return "Readers are shown more than before."
        case "capabilities" if gained := _only_in(after, before):
            return f"Readers may do more: {gained}."
    return ""


def _lists_more(old: Settings, new: Settings) -> bool:
    """By id alone, as a connection may only have been renamed."""
    before, after = (Counter(actor["actor_id"] for actor in each["actors"]) for each in (old, new))
    return old["disclosure"] == new["disclosure"] == ToolSource.Disclosure.LISTED and bool(after - before)


def _only_in(these: list[str], others: list[str]) -> str:
    return ", ".join(name for name in these if name not in others)
