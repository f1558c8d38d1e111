"""A draft may end anywhere: inside a fence, inline code or a table."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apps.connectors.chat.splitting import with_fence_closed
from apps.connectors.slack.markup import prefix_without_pings
from apps.connectors.teams.markup import inert_draft
from apps.connectors.telegram import drafts
from tests.support.slack import PING
from tests.support.telegram import covered, pings

PIECES = ["```", "~~~", "`", "\\", "\n", "\r\n", "\n\n", "    ", "> ", "- ", "| a ", "|-", "py", " ", "😀"]
PINGS = [
    "<at>All</at>",
    "<!here>",
    "<@U1>",
    "@here",
    "@someone",
    "![i](https://a.example)",
    "[x](tg://user?id=1)",
]
HTML = MarkdownIt("commonmark")


def telegram_draft(text):
    shown = drafts.without_last_fence_line(text)
    content = drafts.render(shown) if shown.strip() else {"text": ""}
    return {"text": content["text"], "entities": content.get("entities") or []}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES + PINGS), max_size=12).map("".join))
def test_no_prefix_pings_and_streams_only_grow(text):
    prefixes = [text[:length] for length in range(len(text) + 1)]
    for shown in (prefix_without_pings, inert_draft):
        assert all(later.startswith(earlier) for earlier, later in pairwise(map(shown, prefixes)))
    for prefix in prefixes:
        assert not PING.search(prefix_without_pings(prefix))
        assert not re.search("<at>|<img", HTML.render(inert_draft(prefix)))
        assert not pings(telegram_draft(prefix))


def test_teams_shows_unfinished_code_without_escapes():
    assert inert_draft("```java\nList<T> a").replace("\u2060", "") == "```java\nList<T> a"


@pytest.mark.parametrize(
    ("draft", "text", "styles"),
    [
        ("```python\n", "", []),
        ("Run:\n\n``", "Run:", []),
        ("Run:\n\n```py\n@cache\ndef", "Run:\n\n@cache\ndef", [("pre", "@cache\ndef")]),
        ("```\na\n``", "a", [("pre", "a")]),
        ("```\na\n```\n", "a", [("pre", "a")]),
        ("`a` and `@some", "a and `@\u2060some", [("code", "a")]),
        ("|a|b|\n|-|-|\n|< 5", "a   | b\n--- | -\n< 5 |", [("pre", "a   | b\n--- | -\n< 5 |")]),
        ("[a](https://a.example) [b](htt", "a [b](htt", []),
        ("**a** " * 100, "**a** " * 100, []),
    ],
)
def test_telegram_formats_what_there_is_so_far(draft, text, styles):
    shown = telegram_draft(draft)
    assert (shown["text"], [(one["type"], covered(shown, one)) for one in shown["entities"]]) == (
        text,
        styles,
    )


@pytest.mark.parametrize(
    ("markdown", "added"),
    [
        ("```py\na", "\n```"),
        ("````\n```\n", "````"),
        ("- a\n\n  ~~~\n  b", "\n  ~~~"),
        ("> ```\n> a", "\n> ```"),
        ("```\na\n```", ""),
        ("```\na\n```\n\nb", ""),
        ("> ```\n> a\n\nb", ""),
        ("    a", ""),
    ],
)
def test_only_an_open_fence_is_closed(markdown, added):
    assert with_fence_closed(markdown) == markdown + added
