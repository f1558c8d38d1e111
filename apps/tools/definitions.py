"""Reading a server's tool definitions one by one, so that a bad one costs only itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from apps.tools.parameters import reshape
from apps.tools.schemas import UnusableTool
from formation.text import storable_json


@dataclass(frozen=True, kw_only=True)
class ListedTool:
    name: str
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    repeatable: bool = False
    """Marked read-only or idempotent."""
    read_only: bool = False
    title: str = ""
    """Its name for people, if the server gives one."""
    renamed_arguments: dict[str, str] = field(default_factory=dict)
    """The server's name for an argument, by the name in `parameters`."""
    unusable: str = ""
    """Why it cannot be offered."""


def read_tools(definitions: Iterable[Any]) -> list[ListedTool]:
    tools = (_read(_object(storable_json(entry)), number) for number, entry in enumerate(definitions, 1))
    return list({tool.name: tool for tool in tools}.values())


def _read(definition: dict[str, Any], number: int) -> ListedTool:
    name, description = _text(definition.get("name")), _text(definition.get("description"))
    hints = _object(definition.get("annotations"))
    read_only = hints.get("readOnlyHint") is True
    try:
        if not name:
            raise UnusableTool("it has no name")
        if _object(definition.get("execution")).get("taskSupport") == "required":
            raise UnusableTool("it runs only as an MCP task")
        parameters, renamed = reshape(definition.get("inputSchema"))
    except UnusableTool as reason:
        name = name or f"tool {number}"
        return ListedTool(name=name, description=description, read_only=read_only, unusable=str(reason))
    return ListedTool(
        name=name,
        description=description,
        parameters=parameters,
        repeatable=read_only or hints.get("idempotentHint") is True,
        read_only=read_only,
        title=_text(definition.get("title")) or _text(hints.get("title")),
        renamed_arguments=renamed,
    )


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
