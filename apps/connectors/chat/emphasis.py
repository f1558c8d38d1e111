"""Bold text in languages that put no spaces between words.

In CommonMark `**晴。**天` is not bold: a marker that has punctuation on its inner side needs a space or more
punctuation on its outer side. An invisible character inside the marker hides the punctuation from that rule.
"""

import re
import unicodedata

from apps.connectors.chat.splitting import CODE_SPAN, outside_code_blocks

FILLER = "\u200b"

# A single asterisk is left alone, as it is often a multiplication.
_CODE_OR_EMPHASIS = re.compile(
    rf"{CODE_SPAN}|(?P<marker>\*{{2,3}}+|~~)(?P<inner>[^\s*](?:(?!\*\*|~~).)*+)(?<!\s)(?P=marker)"
)


def with_cjk_emphasis(markdown: str) -> str:
    if markdown.isascii():
        return markdown
    return outside_code_blocks(markdown, lambda prose: _CODE_OR_EMPHASIS.sub(_loosened, prose))


def _loosened(found: re.Match[str]) -> str:
    marker, inner = found["marker"], found["inner"]
    # With an odd number of backticks, the second marker is in code.
    if not marker or inner.count("`") % 2:
        return found[0]
    before, after = (
        found.string[found.start() - 1 : found.start()],
        found.string[found.end() : found.end() + 1],
    )
    return marker + _filler(inner[0], before) + inner + _filler(inner[-1], after) + marker


def _filler(inside: str, outside: str) -> str:
    blocked = outside.isalnum() and unicodedata.category(inside)[0] in "PS"
    return FILLER if blocked and {"W", "F"} & set(map(unicodedata.east_asian_width, inside + outside)) else ""
