"""A source's three lists of tool names, as a table of checkboxes. Saving applies only the boxes that changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from django import forms
from django.template.loader import render_to_string

from apps.tools.definitions import ListedTool
from apps.tools.listings import Listing, known_tools, stored_listing
from apps.tools.models import ToolSource
from formation.text import storable

COLUMNS = {
    "allowed_tools": "Offered",
    "confirmation_required": "Reader confirms",
    "approval_required": "Operator approves",
}


class BoxChange(NamedTuple):
    column: str
    tool: str
    checked: bool


@dataclass(frozen=True, kw_only=True)
class Box:
    column: str
    label: str
    value: str
    """The tool's name, quoted, since browsers rewrite line ends."""
    stored: bool
    checked: bool


class Checklist:
    def __init__(self, source: ToolSource, listing: Listing | None = None) -> None:
        self.source = source
        self.listing = listing or stored_listing(source)
        self._tools = listing.tools if listing else known_tools(source)
        # What a stored name stands for: each listed tool that it matches, or else itself.
        self._checked: dict[str, list[str]] = {}
        for column in COLUMNS:
            names = getattr(source, column) or []
            matches = {tool.name: source.names_for(tool.name, names) for tool in self._tools}
            matched = {name for found in matches.values() for name in found}
            self._checked[column] = [
                *(tool for tool, found in matches.items() if found),
                *(name for name in names if name not in matched),
            ]
        named = dict.fromkeys(name for names in self._checked.values() for name in names)
        listed = dict.fromkeys(tool.name for tool in self._tools)
        self._unlisted = [name for name in named if name not in listed]
        if source.allowed_tools is None:
            self._checked["allowed_tools"] = [*listed, *self._unlisted]

    def render(self, changes: Sequence[BoxChange] = ()) -> str:
        edited = {(change.column, change.tool): change.checked for change in changes}
        listed = {tool.name for tool in self._tools}
        others = dict.fromkeys([*self._unlisted, *(c.tool for c in changes if c.tool not in listed)])
        rows = [
            {"tool": tool, "listed": tool.name in listed, "boxes": self._boxes(tool.name, edited)}
            for tool in [*self._tools, *(ListedTool(name=name) for name in others)]
        ]
        shown = {column: " ".join(map(quote, names)) for column, names in self._checked.items()}
        context = {
            "rows": rows,
            "shown": shown,
            "listing": self.listing,
            "is_signed_in": bool(self.source.credential),
            "strays": self.listing and self.listing.stray_guards(self.source),
            "offers_all": self.source.allowed_tools is None,
        }
        return render_to_string("console/tool_list.html", context)

    def _boxes(self, tool: str, edited: dict[tuple[str, str], bool]) -> list[Box]:
        stored = {column: tool in names for column, names in self._checked.items()}
        return [
            Box(
                column=column,
                label=label,
                value=quote(tool),
                stored=stored[column],
                checked=edited.get((column, tool), stored[column]),
            )
            for column, label in COLUMNS.items()
        ]

    def lists_after(self, changes: Sequence[BoxChange], posted: Any) -> dict[str, list[str]]:
        """Every list under the server's own names, which outlast a change of the source's name."""
        lists = {column: dict.fromkeys(names) for column, names in self._checked.items()}
        if self.source.allowed_tools is None:
            # Not every tool that is listed by now: the operator chose among those on the page.
            lists["allowed_tools"] = dict.fromkeys(map(_tool_in, _shown(posted, "allowed_tools")))
        for column, tool, checked in changes:
            if checked:
                lists[column][tool] = None
            else:
                lists[column].pop(tool, None)
        return {column: list(names) for column, names in lists.items()}


def _shown(posted: Any, column: str) -> list[str]:
    """The values of the boxes that were ticked when the page got its table."""
    return posted.get(f"{column}_shown", "").split()


def _tool_in(value: str) -> str:
    return storable(unquote(value))


class _ChecklistWidget(forms.Widget):
    def __init__(self, checklist: Checklist, fresh_url: str) -> None:
        super().__init__()
        self._checklist = checklist
        self._fresh_url = fresh_url

    def id_for_label(self, id_: str) -> str:
        return ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        context = {"table": self._checklist.render(value or ()), "url": self._fresh_url}
        return render_to_string("console/tool_checklist.html", context)

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[BoxChange]:
        changes = []
        for column in COLUMNS:
            shown, sent = set(_shown(data, column)), set(data.getlist(column)) - {""}
            changes += [BoxChange(column, _tool_in(value), value in sent) for value in sorted(shown ^ sent)]
        return changes


class ChecklistField(forms.Field):
    """Its value is the boxes that differ from what the page showed."""

    def __init__(self, checklist: Checklist, *, fresh_url: str, **options: Any) -> None:
        super().__init__(widget=_ChecklistWidget(checklist, fresh_url), required=False, **options)
        self.checklist = checklist

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(data)
