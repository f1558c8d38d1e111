"""With "Stream code too", all streams that validation will keep, and nothing else, however it is split."""

import random
import re
from contextlib import suppress

import pytest
from markdown_it import MarkdownIt

from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.incoming import IncomingText
from apps.runtime.replies.scanner import Scanner
from apps.runtime.replies.validation import InvalidReply, validate_reply
from tests.support.splitting import every_split, random_split

TOOLS = ["search"]
PROSE = [
    *[
        "Six o'clock. ",
        "é🌊 ",
        "a < b ",
        "| p50 | < 50 ms |\n",
        r"\frac{a}{b} ",
        "<b>bold</b> ",
        "[link](url) ",
    ],
    *["<function=handler> ", '{"name": "Ada"} ', "\n", "\n\n", "\r\n", "- ", "> ", "1. ", "# "],
    *["`unclosed ", "It`s ", "\\` ", "\\\\", "~~struck~~ ", "``"],
]
# Each begins a block of its own, so that it is code whatever came before.
CODE = [
    "\n\nRun `{}` now. ",
    "\n\nRun ``a ` {}`` now. ",
    "\n\n```xml\n{}\n```\n",
    "\n\n~~~\n```\n{}\n~~~\n",
    "\n\n````\n```\n{}\n```\n````\n",
    "\n\n1. Step\n   ```\n   {}\n\n   ```\n",
    "\n\n> - ~~~\n>   {}\n>   ~~~\n",
    "\n\n> ```\n> {}\n\n",
    "\n\nSo:\n\n    {}\n\n",
]
SHOWN = ["<think>", "</think>", "<think>shown</think>", "<tool_call>", '{"name": "search", "arguments": {}}']
CONTROL = [
    *[
        "<think>SECRET</think>",
        "<think>\nSECRET\n\n```\n</think>\n",
        "[THINK]SECRET[/THINK]",
        "<think>SECRET",
    ],
    *["<think>SECRET `x` SECRET</think>", "<tool_call>SECRET</tool_call>", "[TOOL_CALLS]SECRET"],
    *["<function=search>SECRET", '[search(q="SECRET")]', '{"name": "search", "arguments": {"q": "SECRET"}}'],
    '{"arguments": {"q": "SECRET"}, "name": "search"}',
]
MARKDOWN = [
    *["\n"] * 6,
    *["\n\n", "\r\n", " ", "  ", "   ", "    ", "`", "`", "``", "```", "````", "~~~", "\\", "a", "a b"],
    *["> ", ">", "- ", "-", "* ", "1. ", "2) ", "# ", "---", "===", "\n\t"],
]


def streamed(pieces, *, tools=TOOLS, starts_in_reasoning=False):
    return "".join(map(CodeGuard(starts_in_reasoning=starts_in_reasoning, tool_names=tools).feed, pieces))


@pytest.mark.parametrize(
    "text",
    [
        "Run `acme deploy` and wait.\n\n```sh\nacme deploy --env ${ENV} < in\n```",
        "| Step | Time |\n|---|---|\n| Read | < 50 ms |",
        r"So $\frac{a}{b} < 1$, and \[x^{2}\].",
        "<details><summary>Why</summary> <thin> <function=handler> to bind it",
        "Use `<think>` and ``</think> ` ``, or `<think>notes</think>`.",
        "- So:\n  ```\n  <tool_call>\n  <thi",
        "So:\n\n    <think>a",
        "The ` key.\n\nNext",
        '{"name": "Ada", "arguments": {}}',
        '```json\n{"name": "search", "arguments": {}}\n```\nSend that',
        '```python\nsearch(q="x")',
        "[1] is the source, and search(q) finds it.",
        "So {" + " " * 70,
    ],
)
def test_code_and_what_only_resembles_control_syntax_stream_whole(text):
    assert {streamed(pieces) for pieces in every_split(text)} == {text}


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("Run `acme dep", "Run "),
        ("Six. <thi", "Six. "),
        ("`a` <think>private</think>Six.", "`a` "),
        ("\\`<think>private</think>\\`", "\\`"),
        ("It`s <think>private</think>\n\nSix.", "It`s "),
        ("It`s <think>private `x` and more</think>Six.", "It"),
        ("> ```\n> a\n<tool_call>", "> ```\n> a\n"),
        ("- a\n\n    <think>private", "- a\n\n    "),
        ('Wait. {"arguments": {"q": "x"}, "name": "search"} Six.', "Wait. "),
        ('{"q": "x", "more', ""),
        ('\n```json\n{"args": {}, "tool": "search"}\n```\n', ""),
        ('search(q="x") and', ""),
        ("analysisThey want tides.assistantfinalSix.", ""),
        ("<think> and </think> are tags.", ""),
        ("\n<think>private</think>\n\nRun `ls` now.", "\n\nRun `ls` now."),
    ],
)
def test_what_may_be_control_syntax_waits(text, public):
    assert {streamed(pieces) for pieces in every_split(text)} == {public}


def test_json_is_not_held_when_there_is_no_tool_to_call():
    assert streamed('{"q": "x", "more', tools=[]) == '{"q": "x", "more'


@pytest.mark.parametrize("starts_in_reasoning", [False, True])
def test_what_streamed_is_a_prefix_of_the_reply_and_holds_nothing_that_validation_removes(
    starts_in_reasoning,
):
    rng = random.Random(15)
    options = {"starts_in_reasoning": starts_in_reasoning, "reply_schema": None, "tool_names": TOOLS}
    replies = shown = 0
    for _ in range(600):
        parts = [
            rng.choice([rng.choice(PROSE), rng.choice(PROSE), rng.choice(CODE).format(rng.choice(SHOWN))])
            for _ in range(rng.randrange(7))
        ]
        if has_control := rng.random() < 0.6:
            parts.insert(rng.randint(0, len(parts)), rng.choice(CONTROL))
        text = "".join(parts)
        if (has_control and "SECRET" in code_in(text)) or re.search(
            "<think>SECRET(?! `|<).*</think>", text, re.DOTALL
        ):
            # The mix has made it code, or has closed its reasoning with a tag that was to be shown.
            continue
        written = f"SECRET `\n```</think>{text}" if starts_in_reasoning else text
        draft = streamed(random_split(written, rng), starts_in_reasoning=starts_in_reasoning)
        assert draft == streamed(written, starts_in_reasoning=starts_in_reasoning), text
        assert "SECRET" not in draft, text
        for ending in ({}, {"last_try": True}, {"cut_short": True}):
            with suppress(InvalidReply):
                reply = validate_reply(written, **options, **ending).text
                assert reply.startswith(draft) and "SECRET" not in reply, text
                assert has_control or reply == text
                replies += 1
        markers = "|".join(map(re.escape, [*SHOWN, "[THINK]", "[TOOL_CALLS]", "<function=search"]))
        assert len(re.findall(markers, draft)) == len(re.findall(markers, code_in(draft))), text
        shown += "<think>" in draft
    assert replies > 700 and shown > 60


def code_in(text, parser=MarkdownIt("commonmark", {"html": False})):  # noqa: B008
    tokens = [token for block in parser.parse(text) for token in block.children or [block]]
    return "\n".join(
        f"{token.info}\n{token.content}"
        for token in tokens
        if token.type in ("fence", "code_block", "code_inline")
    )


def test_code_is_what_a_commonmark_parser_says_it_is():
    rng = random.Random(16)
    in_code = 0
    for _ in range(1500):
        parts = rng.choices([*MARKDOWN, *[None] * 6], k=rng.randrange(25))
        text = "".join(part or f"<n{number}:tool_call>" for number, part in enumerate(parts))
        scanner = Scanner(starts_in_reasoning=False, tool_names=[])
        scanner.feed(text, last=True)
        code = code_in(text)
        outside = [marker.start() for marker in re.finditer(r"<n\d+:", text) if marker[0] not in code]
        assert [finding.start for finding in scanner.findings] == outside, text
        in_code += "<n" in code
    assert in_code > 300


@pytest.mark.parametrize(
    "unit", [" ", "`", "` \\``", "- ", "\n", "<", '{"args":', "[", "<think>", "</think>", "\\``</think>", "~"]
)
@pytest.mark.parametrize("start", ["", "A `"])
def test_the_work_grows_no_faster_than_the_text(start, unit, monkeypatch):
    read = IncomingText.slice
    counts = []

    def counted(*arguments):
        piece = read(*arguments)
        counts[-1] += len(piece) + 1
        return piece

    monkeypatch.setattr(IncomingText, "slice", counted)
    for length in (1500, 3000):
        counts.append(0)
        scanner = Scanner(starts_in_reasoning=False, tool_names=TOOLS)
        for character in start + unit * (length // len(unit)):
            scanner.feed(character)
        scanner.feed("", last=True)
    assert counts[1] < 2.5 * counts[0]
