"""Keeping text as text. Teams reads HTML in Markdown, `<at>` mentions included, and loads images unasked."""

import re

from apps.connectors.chat.splitting import code_blocks, unix_lines

_LIVE = r"<|(?<=!)\["
_CODE_OR_LIVE = re.compile(
    rf"\\[\\`]|(?P<ticks>`++)(?:(?:(?!\n[ \t]*\n).){{1,1000}}?(?<!`)(?P=ticks)(?!`))?|<https?://[^\s<>]+>|{_LIVE}",
    re.DOTALL,
)
_INERT = {"<": "&lt;", "[": "\u2060["}


def _inert(found: re.Match[str]) -> str:
    return _INERT.get(found[0], found[0])


def inert_draft(draft: str) -> str:
    """What is code may change as a draft grows, and what was sent may not. A joiner shows in neither case."""
    return re.sub(_LIVE, lambda found: "<\u2060" if found[0] == "<" else _inert(found), unix_lines(draft))


def inert(markdown: str) -> str:
    markdown = unix_lines(markdown)
    pieces, start = [], 0
    for block in code_blocks(markdown):
        pieces += [
            _CODE_OR_LIVE.sub(_inert, markdown[start : block.start]),
            markdown[block.start : block.end],
        ]
        start = block.end
    return "".join([*pieces, _CODE_OR_LIVE.sub(_inert, markdown[start:])])
