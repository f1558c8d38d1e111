"""Keeping text as text. Teams reads HTML in Markdown, `<at>` mentions included, and loads images unasked."""

import re

from apps.connectors.chat.splitting import CODE_SPAN, outside_code_blocks, unix_lines

_LIVE = r"<|(?<=!)\["
_CODE_OR_LIVE = re.compile(rf"{CODE_SPAN}|<https?://[^\s<>]+>|{_LIVE}")
_INERT = {"<": "&lt;", "[": "\u2060["}


def _inert(found: re.Match[str]) -> str:
    return _INERT.get(found[0], found[0])


def inert_draft(draft: str) -> str:
    """What is code may change as a draft grows, and what was sent may not. A joiner shows in neither case."""
    return re.sub(_LIVE, lambda found: "<\u2060" if found[0] == "<" else _inert(found), unix_lines(draft))


def inert(markdown: str) -> str:
    return outside_code_blocks(markdown, lambda prose: _CODE_OR_LIVE.sub(_inert, prose))
