"""What streams is prose, is the same however it was split, and is a prefix of the reply."""

import random
from contextlib import suppress

import pytest

from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.guard import ReplyGuard, passes_whole
from apps.runtime.replies.validation import InvalidReply, validate_reply
from tests.support.splitting import every_split, random_split

TOOLS = ["search"]
PROSE = [
    "search engines (most of them) differ.",
    "Plain words, 3 > 2, and an emoji 🌊.",
    "\n  Leading space stays.",
    "Analysis shows two tides a day.",
    "analysis shows two tides a day.",
    "analysis: two tides, to be exact.",
    "commentary, in short, is opinion.",
    "commentary to the text follows.",
    "Thought\nfor the day.",
    "thoughts differ.",
    "an analysis, and a thought\n",
    "See [the table](https://example.com/a_(b)), [len()](https://example.com) and [f(x)](u).",
    "Sources [1], [THE END], [/path] and - [ ] boxes [x].",
]
HELD = [
    ('Here: {"a": 1}', "Here: "),
    ("Run `ls` now", "Run "),
    ("One <think>private</think> two", "One "),
    ("One [THINK]private[/THINK]", "One "),
    ("private[/THINK]", "private"),
    ("Wait [[TOOL_CALLS]search", "Wait ["),
    ("search[ARGS]", "search"),
    ('[search(q="x")]', ""),
    ('\nsearch(q="x")', ""),
    ("Looking. [ web.search( q = 1)]", "Looking. "),
    ('Looking. [search("x")]', "Looking. "),
    ("Looking. [now(), today()]", "Looking. "),
    ("Looking. [now()] Done.", "Looking. "),
    ("\n\n<think>private</think>Six.", ""),
    ("analysisThey want tides.assistantfinalSix.", ""),
    (" analysis They want tides", ""),
    ("analysis\nthey want tides", ""),
    ("analysisthey want tides", ""),
    ("analysis to=browser.search code", ""),
    ("analysis<|message|>They want tides", ""),
    ('commentary json{"q": 1}', ""),
    ("commentary to=functions.search json", ""),
    ("assistantfinalSix.", ""),
    ("thought\nThey want tides.", ""),
    ("thought\r\nThey want tides.", ""),
]
FRAGMENTS = [
    *["Six", " ", "\n", "\n\n", "é🌊", ".", "a", "Analysis", "analysis", "thought", "assistantfinal", "    "],
    *["[", "]", "(", ")", "=", '"', ",", "/", "THINK", "search", "[link](url)", "[TOOL_CALLS]", "~~~", "\\"],
    *["{", "}", "<", ">", "`", "```", "<think>", "<think>private</think>", "[THINK]private[/THINK]"],
]


def streamed(pieces, *, starts_in_reasoning=False):
    return "".join(map(ReplyGuard(starts_in_reasoning=starts_in_reasoning, tool_names=TOOLS).feed, pieces))


@pytest.mark.parametrize("text", PROSE)
def test_prose_streams_whole(text):
    assert {streamed(pieces) for pieces in every_split(text)} == {text}
    assert passes_whole(text, TOOLS)


@pytest.mark.parametrize(("text", "public"), HELD)
def test_control_syntax_holds_the_rest_however_it_is_split(text, public):
    assert {streamed(pieces) for pieces in every_split(text)} == {public}
    assert not passes_whole(text, TOOLS)


@pytest.mark.parametrize("kind", [ReplyGuard, CodeGuard])
def test_a_channel_that_opened_like_a_sentence_is_withdrawn_and_no_part_of_the_reply(kind):
    text, options = (
        "analysis of `tides` is wanted.assistantfinalSix.",
        {"starts_in_reasoning": False, "tool_names": TOOLS},
    )
    guard = kind(**options)
    assert guard.feed(text).startswith("analysis of")
    guard.finish()
    assert guard.published_reasoning
    assert validate_reply(text, reply_schema=None, **options).text == "Six."
    assert kind(starts_in_reasoning="maybe", tool_names=TOOLS).feed(text) == ""


def test_a_first_word_is_not_kept_waiting():
    assert [streamed([word]) for word in ("Hel", "A", "Thought", "I")] == ["Hel", "A", "Thought", "I"]


def test_a_complete_text_may_end_in_what_a_stream_would_wait_on():
    assert (streamed(["Checked [TH"]), passes_whole("Checked [TH", TOOLS)) == ("Checked ", True)


def test_a_model_that_starts_in_reasoning_streams_from_its_first_closing_tag():
    text = "private {`<b> </thin</think>\n\nAt six. </think> more"
    assert {streamed(pieces, starts_in_reasoning=True) for pieces in every_split(text)} == {"\n\nAt six. "}
    assert streamed(["never closed"], starts_in_reasoning=True) == ""


@pytest.mark.parametrize("starts_in_reasoning", [False, True])
def test_what_streamed_is_a_prefix_of_the_reply_and_holds_no_control_syntax(starts_in_reasoning):
    rng = random.Random(3)
    replies = 0
    for _ in range(2500):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randrange(12)))
        if starts_in_reasoning:
            text = f"private{rng.choice(FRAGMENTS[:-2])}</think>{text}"
        draft = streamed(random_split(text, rng), starts_in_reasoning=starts_in_reasoning)
        assert draft == streamed([text], starts_in_reasoning=starts_in_reasoning), text
        assert not any(mark in draft for mark in ("{", "<", "`", "[THINK]", "[TOOL_CALLS]", "private")), text
        with suppress(InvalidReply):
            reply = validate_reply(
                text, starts_in_reasoning=starts_in_reasoning, reply_schema=None, tool_names=TOOLS
            ).text
            assert reply.startswith(draft), text
            replies += bool(draft)
    assert replies > 900


@pytest.mark.parametrize("piece", [" ", "[", "[a", "a", "[a(", "</thin"])
@pytest.mark.parametrize("starts_in_reasoning", [False, True])
def test_a_long_run_of_near_misses_is_released_in_the_end(piece, starts_in_reasoning):
    pieces = [piece] * 10_000
    text = "".join(pieces)
    expected = "" if starts_in_reasoning or "<" in piece else f"{text}!"
    assert streamed([*pieces, "!"], starts_in_reasoning=starts_in_reasoning) == expected
