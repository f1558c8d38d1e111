"""Rendering and splitting, which need no server."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apps.connectors.chat.splitting import split_markdown, utf16_length
from apps.connectors.models import Connector
from apps.connectors.slack import markup as slack
from apps.connectors.slack.chat import SlackChat
from apps.connectors.teams import markup as teams
from apps.connectors.teams.chat import TeamsChat
from apps.connectors.telegram import markup as telegram
from tests.support.slack import PING
from tests.support.telegram import covered, pings

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def texts(*pieces, most=30):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def test_parts_end_where_paragraphs_do():
    first, second, third = "a " * 150 + "a", "b\n" * 100 + "b", "c " * 200 + "c"
    assert split_markdown(f"{first}\r\n\r\n{second}\r\n\r\n{third}", 800) == [f"{first}\n\n{second}", third]


def test_a_code_block_that_fits_a_part_is_not_cut():
    block = "```\n" + "x = 1\n\n" * 60 + "```"
    assert split_markdown(f"{'a' * 500}\n\n{block}", 800) == ["a" * 500, block]


@pytest.mark.parametrize(
    ("opener", "indent", "closer"),
    [
        ("```py", "", "```"),
        ("~~~~", "", "~~~~"),
        ("````md", "", "````"),
        ("> ```", "> ", "> ```"),
        ("- ```", "  ", "  ```"),
    ],
)
@pytest.mark.parametrize("count", [99, 100, 200, 201, 333])
def test_a_code_block_that_is_cut_is_closed_and_reopened(opener, indent, closer, count):
    lines = [f"l {number:03}" for number in range(count)] + ["```"] * (len(closer.strip("> ")) > 3)
    parts = split_markdown(
        "\n".join(["Before", opener, *(indent + line for line in lines), closer, "", "After"]), 810
    )
    blocks = [token.content for part in parts for token in MarkdownIt().parse(part) if token.type == "fence"]
    assert all(blocks)
    assert "".join(blocks).splitlines() == lines
    assert parts[-1].endswith("After")


def test_a_long_word_is_not_cut_inside_an_emoji():
    family = "👩‍👩‍👧‍👦"
    assert {part.replace(family, "") for part in split_markdown(family * 300, 800)} == {""}


@quick
@given(
    texts(
        "word ",
        "x" * 300,
        "😀" * 150,
        "\n",
        "\n\n",
        "\n```\n",
        "\n```py\n",
        "\n> ",
        "\n    ",
        "\n- ",
        most=60,
    )
)
def test_parts_fit_and_lose_no_word(markdown):
    parts = split_markdown(markdown, 800)
    assert all(utf16_length(part) <= 800 for part in parts)
    assert re.findall("[wordx😀]", "".join(parts)) == re.findall("[wordx😀]", markdown)


@quick
@given(
    texts("<", "!", "@", "#", "here", "chan", "nel", "U1", "C1", ">", " ", "doc", "type", "-", "_", most=12)
)
def test_a_slack_preview_only_grows_and_never_pings(text):
    shown = [slack.prefix_without_pings(text[:length]) for length in range(len(text) + 1)]
    assert all(later.startswith(earlier) for earlier, later in pairwise(shown))
    assert not any(map(PING.search, [*shown, slack.without_pings(text)]))


def test_slack_leaves_code_that_cannot_ping_exact():
    code = "<!DOCTYPE html><!-- a --><![CDATA[x]]> <# note #> a < b, me@example.com @heredoc"
    assert slack.without_pings(code) == code


def test_teams_shows_markup_as_text_and_leaves_code_and_links_alone():
    kept = "`a<b` ``x ` <y>`` <https://example.com>\n\n```\n<at>All</at>\n```\n\n    <indented>\n\n"
    assert teams.inert(kept + "<at>All</at> \\`<b>\\` ![](https://example.com) ` <i>") == (
        kept + "&lt;at>All&lt;/at> \\`&lt;b>\\` !\u2060[](https://example.com) ` &lt;i>"
    )


def styled(markdown):
    [message] = telegram.render(markdown)
    return message["text"], [(entity["type"], covered(message, entity)) for entity in message["entities"]]


@pytest.mark.parametrize(
    ("markdown", "text", "styles"),
    [
        (
            "# 😀 Tea\n\n**a *b*** ~~c~~",
            "😀 Tea\n\na b c",
            [("bold", "😀 Tea"), ("bold", "a b"), ("italic", "b"), ("strikethrough", "c")],
        ),
        (
            "<div>\nList<T> costs $5 or $10 || less || more\n</div>",
            "<div>\nList<T> costs $5 or $10 || less || more\n</div>",
            [],
        ),
        ("3. a\n   - b\n   - c\n4. d", "3. a\n  • b\n  • c\n4. d", []),
        ("> a\n> > b", "a\n\nb", [("blockquote", "a\n\nb")]),
        (
            "|a|bb|\n|-|-|\n|**ccc**|d|",
            "a   | bb\n--- | --\nccc | d",
            [("pre", "a   | bb\n--- | --\nccc | d")],
        ),
        ("[a](https://example.com) [b](tg://user?id=1) [c](./c.md)", "a b c (./c.md)", [("text_link", "a")]),
        ("@**one** &#64;two `@three`", "@\u2060one @\u2060two @three", [("bold", "one"), ("code", "@three")]),
        ("me@example.com https://example.com/@me", "me@example.com https://example.com/@me", []),
        ("[only]: https://example.com", "[only]: https://example.com", []),
        (">" * 150 + " deep\n\nshallow", ">" * 150 + " deep\n\nshallow", []),
    ],
)
def test_telegram_gets_text_and_entities(markdown, text, styles):
    assert styled(markdown) == (text, styles)


@pytest.mark.parametrize("depth", range(17, 23))
def test_telegram_loses_no_word_near_the_parsers_nesting_limit(depth):
    for nested in (">" * depth, "- " * (depth // 2), ">" + "- " * (depth // 2), "*" * 2 * depth):
        assert "deep" in styled(f"{nested}deep{nested[::-1]}\n\nshallow")[0]


@pytest.mark.parametrize(
    "markdown",
    [
        "[a]: x:" + "y" * 3000 + "\n\n" + "[a] " * 3000,
        "[a]: https://example.com/" + "y" * 3000 + "\n\n" + "[a] " * 3000,
        ("|a" * 250 + "|\n" + "|-" * 250 + "|\n" + "a\n" * 250 + "\n") * 4,
        f"|{'a' * 40}" * 20 + "|\n" + "|-" * 20 + "|\n" + ("|a" * 20 + "|\n") * 100,
    ],
    ids=["reused reference", "reused link", "short rows", "padded cells"],
)
def test_telegram_never_makes_a_flood_of_a_short_text(markdown):
    assert len(str(telegram.render(markdown))) < 2 * len(markdown)


def test_telegram_spreads_long_links_over_messages_that_can_hold_them():
    urls = [f"https://example.com/{number}/{'x' * 400}" for number in range(60)]
    messages = telegram.render("\n".join(f"- [source]({url})" for url in urls))
    linked = [[entity["url"] for entity in message["entities"]] for message in messages]
    assert [url for links in linked for url in links] == urls
    assert max(len("".join(links)) for links in linked) < 9500


def test_telegram_styles_survive_however_many_there_are():
    messages = telegram.render("**a** " * 500 + "\n\n" + "`b`*c*" * 300)
    assert max(len(message["entities"]) for message in messages) <= 100
    assert sum(len(message["entities"]) for message in messages) == 1100


@quick
@given(
    texts(
        "@",
        "name",
        "@name " * 300,
        "😀" * 1100,
        "x" * 2040,
        "*",
        "**",
        "`",
        "\n",
        "\n\n",
        "\n```\n",
        "\n- ",
        " ",
        most=20,
    )
)
def test_telegram_messages_fit_lose_no_word_and_never_ping(markdown):
    messages = telegram.render(f"Start\n{markdown}")
    assert all(message["text"].strip() and utf16_length(message["text"]) <= 4096 for message in messages)
    assert all(covered(message, entity) for message in messages for entity in message["entities"])
    assert not any(map(pings, messages))
    assert re.findall("[nmex😀]", "".join(message["text"] for message in messages)) == re.findall(
        "[nmex😀]", markdown
    )


@pytest.mark.parametrize(
    ("markdown", "text", "bold"),
    [
        ("**天气：**晴", "天气：晴", ["天气："]),
        ("这是**“重点”**和**`x`**吧", "这是“重点”和x吧", ["“重点”", "x"]),
        ("**気温：**25度、**(주의)**를", "気温：25度、(주의)를", ["気温：", "(주의)"]),
        ("`**天气：**晴` 价格*(1+税)*数量", "**天气：**晴 价格*(1+税)*数量", []),
        ("```\n**天气：**晴\n```", "**天气：**晴", []),
        ("é 2**(n)**2", "é 2**(n)**2", []),
    ],
)
def test_bold_needs_no_spaces_around_it_in_chinese_japanese_and_korean(markdown, text, bold):
    [message] = telegram.render(markdown)
    assert message["text"] == text
    assert [covered(message, one) for one in message["entities"] if one["type"] == "bold"] == bold
    address = {"channel": "D1", "thread_ts": None}
    for chat in (SlackChat(Connector(), address), TeamsChat(Connector(), address)):
        [[sent]] = (content.values() for content in chat.render(markdown))
        assert MarkdownIt().render(sent).count("<strong>") == len(bold)
        assert (sent.replace("\u200b", "") if bold else sent) == markdown
