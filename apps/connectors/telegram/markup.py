"""Markdown as Telegram takes it: plain text, and entities that style ranges of it.

None of Telegram's parse modes is CommonMark. Anything that has no entity, such as `List<T>`, stays as written.

telegramify-markdown 1.4 does the same job, but loses text: it drops whatever looks like HTML, so `List<T>` arrives as
`List`. It also keeps `tg://` links, which mention people, and splits by length alone, past the limit on entities.
"""

import re
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, islice
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from apps.connectors.chat.emphasis import FILLER, with_cjk_emphasis
from apps.connectors.chat.splitting import cut, unix_lines, utf16_length
from apps.connectors.chat.types import Content

MESSAGE_UNITS = 4096
# Telegram ignores entities past about a hundred.
_NEW_ENTITIES = 90
# It refuses a message whose links come to about 9,500 characters.
_LINK_CHARACTERS = 9000
# Padded tables and reused link references can turn a short text into thousands of messages.
_MOST_GROWTH = 4
# Parsing a run of brackets takes time in proportion to this.
_DEEPEST = 20

_PARSER = MarkdownIt("js-default", {"maxNesting": _DEEPEST})
_PARSER_WITHOUT_TABLES = MarkdownIt("js-default", {"maxNesting": _DEEPEST}).disable("table")
_STYLES = {"strong": "bold", "heading": "bold", "em": "italic", "s": "strikethrough"}
# An @ in a URL's path names nobody, and changing it would break the link.
_URL_OR_MENTION = re.compile(r"https?://(?:[a-z0-9-]+\.)+[a-z]{2,}/[\w./@%-]*|(?<!\w)(@)(?=\w)", re.ASCII)
_JOINER = "\u2060"


@dataclass(frozen=True)
class _Style:
    start: int
    end: int
    entity: dict[str, str]


@dataclass
class _Page:
    pieces: list[str] = field(default_factory=list)
    length: int = 0
    styles: list[_Style] = field(default_factory=list)
    quoting: bool = False

    def write(self, text: str) -> None:
        self.pieces.append(text)
        self.length += len(text)

    def style(self, start: int, **entity: str) -> None:
        self.styles.append(_Style(start, self.length, entity))

    def add_all(self, nodes: list[SyntaxTreeNode], separator: str = "", indent: str = "") -> None:
        for index, node in enumerate(nodes):
            self.write(separator if index else "")
            self.add(node, indent)

    def add(self, node: SyntaxTreeNode, indent: str) -> None:
        start = self.length
        match node.type:
            case "text":
                self.write(node.content.strip(FILLER))
            case "softbreak" | "hardbreak":
                self.write("\n" + indent)
            case "hr":
                self.write("———")
            case "code_inline":
                self.write(node.content)
                self.style(start, type="code")
            case "fence" | "code_block":
                self.write(node.content.removesuffix("\n"))
                language = {"language": node.info.split()[0][:32]} if node.info.strip() else {}
                self.style(start, type="pre", **language)
            case "table":
                self.write(_table(node))
                self.style(start, type="pre")
            case "link" | "image":
                self._link(node, indent)
            case "bullet_list" | "ordered_list":
                self._list(node, indent)
            case "blockquote":
                # Telegram's quotes do not nest.
                nested, self.quoting = self.quoting, True
                self.add_all(node.children, "\n\n", indent)
                self.quoting = nested
                if not nested:
                    self.style(start, type="blockquote")
            case _:
                self.add_all(node.children, indent=indent)
                if node.type in _STYLES:
                    self.style(start, type=_STYLES[node.type])

    def _link(self, node: SyntaxTreeNode, indent: str) -> None:
        start, url = self.length, str(node.attrs["href" if node.type == "link" else "src"])
        self.add_all(node.children, indent=indent)
        if self.length == start:
            self.write(url)
        elif url.startswith(("http://", "https://")):
            self.style(start, type="text_link", url=url)
        # A tg:// link can mention someone.
        elif url and node.markup != "autolink" and not url.lower().startswith("tg:"):
            self.write(f" ({url})")

    def _list(self, node: SyntaxTreeNode, indent: str) -> None:
        for index, item in enumerate(node.children):
            marker = f"{int(node.attrs.get('start', 1)) + index}. " if node.type == "ordered_list" else "• "
            self.write((f"\n{indent}" if index else "") + marker)
            for position, child in enumerate(item.children):
                is_code = child.type in ("fence", "code_block", "table")
                self.write("" if not position else "\n" if is_code else f"\n{indent}  ")
                self.add(child, indent + "  ")


def _table(node: SyntaxTreeNode) -> str:
    rows = [[_cell(cell) for cell in row.children] for section in node.children for row in section.children]
    # One long cell would otherwise pad every row to its length.
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(" | ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _cell(node: SyntaxTreeNode) -> str:
    page = _Page()
    page.add_all(node.children)
    links = [f" ({style.entity['url']})" for style in page.styles if "url" in style.entity]
    return "".join(page.pieces + links)


def without_pings(text: str) -> str:
    return _URL_OR_MENTION.sub(lambda found: found[0] + (_JOINER if found[1] else ""), text)


def _size(text: str) -> int:
    """The most that a text can take once its mentions are spoiled."""
    return utf16_length(text) + text.count("@")


def render(markdown: str) -> list[Content]:
    """A text that would be lost or blown up by rendering is sent as it was written."""
    page, most = _Page(), _MOST_GROWTH * len(markdown) + MESSAGE_UNITS
    parser = _PARSER if _most_cells(markdown) <= len(markdown) else _PARSER_WITHOUT_TABLES
    blocks = parser.parse(with_cjk_emphasis(markdown))
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    links = sum(len(str(token.attrs.get("href") or token.attrs.get("src", ""))) for token in tokens)
    # The parser drops what is nested beyond its limit.
    if links <= most and all(token.level < _DEEPEST - 1 for token in tokens):
        page.add_all(SyntaxTreeNode(blocks).children, "\n\n")
    text = "".join(page.pieces)
    if not text.strip() or len(text) > most:
        return _split(markdown, [])
    return _split(text, sorted(page.styles, key=lambda style: (style.start, -style.end)))


def _most_cells(markdown: str) -> int:
    """The parser fills each row of a table up to the width of its header."""
    paragraphs = (paragraph.split("\n") for paragraph in unix_lines(markdown).split("\n\n"))
    return sum(len(lines) * max(line.count("|") for line in lines) for lines in paragraphs)


def _split(text: str, styles: list[_Style]) -> list[Content]:
    messages, start, upcoming = [], 0, iter(styles)
    near: list[_Style] = []
    while start < len(text):
        near = [style for style in near if style.end > start]
        begun = sum(style.start <= start for style in near)
        near += islice(upcoming, max(begun + _NEW_ENTITIES + 1 - len(near), 0))
        limit = MESSAGE_UNITS
        fitting = min(_before_a_link_too_many(near, begun), begun + _NEW_ENTITIES)
        if len(near) > fitting:
            # No less than the widest character takes.
            limit = min(limit, max(near[fitting].start - start, 2))
        blocks = [style for style in near if style.entity["type"] == "pre"]
        end = cut(text, start, limit, size=_size, in_code=partial(_within, blocks))
        if text[start:end].strip():
            messages.append(_message(text, start, end, near))
        start = end
    return messages


def _before_a_link_too_many(styles: list[_Style], begun: int) -> int:
    """How many of the styles a message can hold. The first `begun` cannot be left out."""
    characters = 0
    for index, style in enumerate(styles):
        url = style.entity.get("url", "")
        if index >= begun and url and characters and characters + len(url) > _LINK_CHARACTERS:
            return index
        characters += len(url)
    return len(styles)


def _within(styles: list[_Style], place: int) -> bool:
    return any(style.start < place < style.end for style in styles)


def _message(text: str, start: int, end: int, styles: list[_Style]) -> Content:
    start = end - len(text[start:end].lstrip("\n"))
    end = start + len(text[start:end].rstrip())
    clipped = [
        _Style(max(style.start, start) - start, min(style.end, end) - start, style.entity)
        for style in styles
        if max(style.start, start) < min(style.end, end)
    ]
    # Telegram finds no mentions in code, which can therefore stay exact.
    code = [style for style in clipped if style.entity["type"] in ("code", "pre")]
    characters = list(text[start:end])
    for found in _URL_OR_MENTION.finditer(text[start:end]):
        if found[1] and not any(style.start <= found.start() < style.end for style in code):
            characters[found.start()] += _JOINER
    offsets = [0, *accumulate(map(utf16_length, characters))]
    entities: list[dict[str, Any]] = [
        {**style.entity, "offset": offsets[style.start], "length": offsets[style.end] - offsets[style.start]}
        for style in clipped
    ]
    return {"text": "".join(characters), "entities": entities}
