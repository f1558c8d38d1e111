"""A tool's result as the text that the model reads."""

import json
from typing import Any

from mcp.types import CallToolResult, ContentBlock

from formation.text import storable

RESULT_CHARACTERS = 50_000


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
        return f"{block.name}: {block.uri}"
    text = getattr(getattr(block, "resource", block), "text", None)
    return f"[{block.type} content, which cannot be shown]" if text is None else text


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
