"""A tool's result: the text that the model reads, and the links and the card that readers may be shown."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

from mcp.types import CallToolResult, ContentBlock, ResourceLink
from pydantic import TypeAdapter, ValidationError

from formation.text import storable

RESULT_CHARACTERS = 50_000
# The reply may cite any of them, though it keeps only 20.
LINKS_PER_RESULT = 500
URL_CHARACTERS = 4096
TITLE_CHARACTERS = 200
CARD = "formation/card"

_BLOCK: TypeAdapter[ContentBlock] = TypeAdapter(ContentBlock)


@dataclass(frozen=True, kw_only=True)
class ToolResult:
    text: str
    is_error: bool
    links: list[dict[str, str]] = field(default_factory=list)
    card: Any = None
    """As the server wrote it."""


def read_result(result: CallToolResult) -> ToolResult:
    if result.is_error:
        return ToolResult(text=as_text(result), is_error=True)
    blocks = (block for block in result.content if block.type == "resource_link" and _is_for_people(block))
    links = [{"url": url, "title": _title(block)} for block in blocks if _is_web_page(url := _address(block))]
    card = (result.meta or {}).get(CARD)
    return ToolResult(text=as_text(result), is_error=False, links=links[:LINKS_PER_RESULT], card=card)


def readable(block: Any) -> Any:
    """A block that the SDK accepts. It would refuse the whole result for one that it does not."""
    with suppress(ValidationError):
        _BLOCK.validate_python(block, by_name=False)
        return block
    kind = block.get("type") if isinstance(block, dict) else None
    return {"type": "text", "text": _not_shown(str(kind or "unknown")[:20])}


def as_text(result: CallToolResult) -> str:
    pieces = [_block_text(block) for block in result.content]
    if result.structured_content is not None and not _holds(pieces, result.structured_content):
        pieces.append(json.dumps(result.structured_content, ensure_ascii=False))
    return shortened("\n".join(pieces))


def shortened(text: str) -> str:
    if len(text) > RESULT_CHARACTERS:
        text = f"{text[:RESULT_CHARACTERS]}\n[Cut: the result has {len(text):,} characters. Ask for less.]"
    return storable(text)


def _block_text(block: ContentBlock) -> str:
    if block.type == "resource_link":
        return "\n".join(filter(None, [f"{_title(block)}: {_address(block)}", block.description]))
    text = getattr(getattr(block, "resource", block), "text", None)
    return _not_shown(block.type) if text is None else text


def _not_shown(kind: str) -> str:
    return f"[{kind} content, which cannot be shown]"


def _title(link: ResourceLink) -> str:
    return storable(" ".join((link.title or link.name or link.uri).split())[:TITLE_CHARACTERS])


def _address(link: ResourceLink) -> str:
    """With whatever would end it in prose, or hide in it, percent-encoded."""

    def encoded(found: re.Match[str]) -> str:
        return found[0] if found[0] > "\x7f" and found[0].isprintable() else quote(found[0])

    return re.sub(r'[^!-~]|[<>"`\\]', encoded, storable(link.uri.strip()))


def _is_for_people(link: ResourceLink) -> bool:
    return not (link.annotations and link.annotations.audience) or "user" in link.annotations.audience


def _is_web_page(url: str) -> bool:
    """One with a user name is left out, as that is a credential or a disguise."""
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = bool(parts.hostname) and "@" not in parts.netloc
        return parts.scheme in ("http", "https") and is_plain and len(url) <= URL_CHARACTERS
    return False


def _holds(pieces: list[str], structured: Any) -> bool:
    values = [_json_in(piece) for piece in pieces]
    # The Python SDK wraps what is not an object in "result", and gives each item of a list a block.
    forms = [*values, *({"result": value} for value in (*pieces, *values, pieces, values))]
    return bool(pieces) and structured in forms


def _json_in(text: str) -> Any:
    """The value that the text is, or else the object that it quotes in a sentence or a code block."""
    for candidate in (text, text[text.find("{") : text.rfind("}") + 1]):
        try:
            return json.loads(candidate)
        except (ValueError, RecursionError):
            continue
    return text
