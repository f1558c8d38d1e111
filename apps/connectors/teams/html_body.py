"""The HTML copy of a Teams message. Links' addresses, and from some clients quotes, are only there."""

from html.parser import HTMLParser

from apps.connectors.chat.quotes import Quote

_MOST_LINKS = 100
_QUOTE_TYPES = ("http://schema.skype.com/Reply", "http://schema.skype.com/Forward")


class HtmlBody(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self._links: list[tuple[str, list[str]]] = []
        self._quotes: list[tuple[list[str], list[str]]] = []
        self._label: list[str] | None = None
        self._quote_depth = 0
        self._in_author = False
        self.feed(html)
        self.close()

    def quotes(self) -> list[Quote]:
        return [Quote("".join(author), "".join(words).strip()) for author, words in self._quotes]

    def with_addresses(self, text: str) -> str:
        """`text` is the plain copy, which has only each link's label."""
        pieces, done, unplaced = [], 0, []
        for address, words in self._links[:_MOST_LINKS]:
            label = "".join(words).strip()
            if address in text:
                continue
            if label and (start := text.find(label, done)) >= 0:
                pieces += [text[done:start], f"[{label}]({address})"]
                done = start + len(label)
            else:
                unplaced.append(f"\n[{label}]({address})")
        return "".join([*pieces, text[done:], *unplaced])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "a" and (address := attributes.get("href")):
            self._label = []
            self._links.append((address, self._label))
        elif tag == "blockquote" and self._quote_depth:
            self._quote_depth += 1
        elif tag == "blockquote" and attributes.get("itemtype") in _QUOTE_TYPES:
            self._quote_depth = 1
            self._quotes.append(([], []))
        elif tag in ("p", "br", "div", "li"):
            self.handle_data("\n")
        self._in_author = attributes.get("itemprop") == "mri"

    def handle_endtag(self, tag: str) -> None:
        self._in_author = False
        if tag == "a":
            self._label = None
        elif tag == "blockquote" and self._quote_depth:
            self._quote_depth -= 1

    def handle_data(self, data: str) -> None:
        if self._label is not None:
            self._label.append(data)
        if self._quote_depth:
            author, words = self._quotes[-1]
            (author if self._in_author else words).append(data)
