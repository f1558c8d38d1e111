"""Every model's way to mark reasoning is known to both guards and to validation, in any letter case."""

import random
from contextlib import suppress

import pytest

from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.guard import ReplyGuard
from apps.runtime.replies.scanner import has_bare_reasoning
from apps.runtime.replies.spellings import may_start_inside
from apps.runtime.replies.validation import InvalidReply, validate_reply
from tests.support.splitting import random_split

ANSWER = "We open at nine."
MAY_START_INSIDE = [
    *(
        (f"<{name}>", f"</{name}>")
        for name in ("think", "thinking", "thought", "think:opensource", "think:6124c78e")
    ),
    *((f"<{name}:think>", f"</{name}:think>") for name in ("mm", "seed", "ernie")),
    *((f"<ifm|{name}>", f"</ifm|{name}>") for name in ("think", "think_fast", "think_faster")),
    ("◁think▷", "◁/think▷"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    ("<ctrl1>", "<ctrl2>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
]
TAGS = [
    *MAY_START_INSIDE,
    ("to=self<|message|>", "<|eom|>"),
    ("<|think|>", "<|end|>"),
    ("<|content_thinking|>", "<|end_message|>"),
]
ORDINARY = [
    ("<reason>", "</reason>"),
    ("<reasoning>", "</reasoning>"),
    ("Here is my thought process:", "Here is my response:"),
    ("Here's my thought process:", "Here's my response:"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
]
GPT_OSS = [
    ("<|channel|>analysis<|message|>", "<|end|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


def reply_to(text, starts=False, **options):
    return validate_reply(
        text, starts_in_reasoning=starts, reply_schema=None, tool_names=["search"], **options
    ).text


def fed(guard_class, pieces, starts=False):
    guard = guard_class(starts_in_reasoning=starts, tool_names=["search"])
    return "".join(map(guard.feed, pieces)), guard


def drafts(text, starts=False):
    """What either guard publishes, of the text whole and a character at a time."""
    return {fed(guard, pieces, starts)[0] for guard in (ReplyGuard, CodeGuard) for pieces in ([text], text)}


def in_any_case(*marks):
    return [tuple(map(case, marks)) for case in (str, str.lower, str.upper, str.title)]


@pytest.mark.parametrize("spelling", [*TAGS, *ORDINARY, *GPT_OSS], ids=str)
def test_only_the_answer_is_left(spelling):
    for opener, closer in in_any_case(*spelling):
        text = f"{opener}secret{closer}{ANSWER}"
        for starts in (False, "maybe"):
            assert reply_to(text, starts) == ANSWER
            assert drafts(text, starts) <= {"", ANSWER}
            assert not has_bare_reasoning(text, starts_in_reasoning=starts)
            with pytest.raises(InvalidReply):
                reply_to(f"{opener}secret", starts, cut_short=True)


@pytest.mark.parametrize("spelling", TAGS, ids=str)
def test_a_tag_counts_anywhere_but_in_code(spelling):
    for opener, closer in in_any_case(*spelling):
        text = f"Checked. {opener}secret{closer}{ANSWER}"
        assert reply_to(text) == f"Checked. {ANSWER}"
        assert not any("secret" in draft for draft in drafts(text))
        assert reply_to(f"```\n{text}\n```") == f"```\n{text}\n```"
        with pytest.raises(InvalidReply):
            reply_to(f"{opener}secret")


@pytest.mark.parametrize("spelling", ORDINARY, ids=str)
def test_ordinary_text_is_the_answer_unless_it_opens_the_reply_and_closes(spelling):
    opener, closer = spelling
    assert reply_to(f"{opener} tides follow the moon.") == f"{opener} tides follow the moon."
    assert drafts(f"{opener} tides follow the moon.") == {""}
    if not closer.startswith("["):
        assert reply_to(f"So. {opener}late{closer}") == f"So. {opener}late{closer}"


@pytest.mark.parametrize("closer", [*(closer for _, closer in MAY_START_INSIDE), "[BEGIN FINAL RESPONSE]"])
def test_a_closer_alone_ends_bare_reasoning(closer):
    for [written] in in_any_case(closer):
        text = f"The score is 97.{written}{ANSWER}"
        assert {reply_to(text, starts) for starts in (False, "maybe", True)} == {ANSWER}
        assert drafts(text, "maybe") == drafts(text, True) == {ANSWER}
        assert has_bare_reasoning(text, starts_in_reasoning=False)
        for guard in (ReplyGuard, CodeGuard):
            assert fed(guard, f"The score is 97.{written}")[1].published_reasoning
            assert not fed(guard, text, "maybe")[1].published_reasoning
            assert fed(guard, f"{text}{written}", "maybe")[1].published_reasoning


@pytest.mark.parametrize(
    "text",
    [
        "<think>secret</think>\n<answer>{}</answer>\n",
        "<think>secret</think><RESPONSE>{}</RESPONSE>",
        "secret</think>\n<response>{}</response>",
        "<think>secret</think><response>{}",
        "<|START_THINKING|>secret<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<|START_TEXT|>{}<|END_TEXT|>",
        "secret<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|><|close|>message<|sep|>",
        "<|think|>secret<|end|><|begin|>assistant<|content|>{}",
        " to=self<|message|>secret<|eom|><|start|>assistant to=user<|message|>{}<|eot|>",
        "<|content_thinking|>secret<|end_message|><|message_model|><|content_text|>{}<|end_message|>",
    ],
)
def test_a_wrapper_goes_with_the_reasoning(text):
    for answer in (ANSWER, "```\n<think></answer>\n```"):
        assert reply_to(text.format(answer)) == reply_to(text.format(answer), "maybe") == answer
        assert drafts(text.format(answer), "maybe") == {""}


@pytest.mark.parametrize(
    "text",
    [
        "<response><code>200</code></response>",
        "Six.<|end|>",
        "Read [Think](https://example.com) first.",
        "Use `</think>` to end it.",
        '```python\ntext.split("</think>")\n```',
        "```xml\n<think>\nnotes\n</think>\n```",
        '{"note": "a</think>b"}',
    ],
)
def test_what_only_resembles_reasoning_arrives_whole_and_teaches_nothing(text):
    for starts in (False, "maybe"):
        assert reply_to(text, starts) == text
        assert not has_bare_reasoning(text, starts_in_reasoning=starts)
    assert drafts(text, "maybe") == {""}


def test_xml_after_reasoning_keeps_its_first_element():
    assert (
        reply_to("<think>secret</think><answer>9</answer><unit>h</unit>")
        == "<answer>9</answer><unit>h</unit>"
    )


@pytest.mark.parametrize(
    "reasoning",
    ["secret\n```py\nx = 1\n", "it`s secret", "secret, of <think>tags", "secret <tool_call>", '{"secret', ""],
)
def test_nothing_in_suspected_reasoning_hides_its_end(reasoning):
    text = f"{reasoning}</think>Run `ls` now."
    assert reply_to(text, "maybe") == "Run `ls` now."
    assert all("Run `ls` now.".startswith(draft) for draft in drafts(text, "maybe"))


def test_suspected_reasoning_that_is_cut_short_is_no_reply():
    with pytest.raises(InvalidReply):
        reply_to("The score is", "maybe", cut_short=True)
    assert reply_to("secret</think>We open", "maybe", cut_short=True) == "We open"


def test_a_draft_begins_the_reply_or_is_known_to_have_been_reasoning():
    rng = random.Random(26)
    parts = [
        *(
            "Six",
            " ",
            "\n",
            "\n\n",
            ".",
            "`",
            "```",
            "{}",
            "Here is my ",
            "thought process:",
            "response:",
            "[",
            "◁",
        ),
        *(
            "<think>",
            "</think>",
            "</THINK>",
            "[/think]",
            "◁/think▷",
            "<reason>",
            "</reason>",
            "<answer>",
            "</answer>",
        ),
    ]
    compared = 0
    for _ in range(1500):
        text, starts = "".join(rng.choices(parts, k=rng.randrange(9))), rng.choice([False, "maybe", True])
        for guard_class in (ReplyGuard, CodeGuard):
            draft, guard = fed(guard_class, random_split(text, rng), starts)
            assert draft == fed(guard_class, [text], starts)[0], text
            guard.finish()
            with suppress(InvalidReply):
                assert reply_to(text, starts).startswith(draft) or guard.published_reasoning, (text, starts)
                compared += bool(draft)
    assert compared > 300


def test_ids_of_families_that_may_start_inside():
    inside = """deepseek-r1:8b deepseek-ai/DeepSeek-R1-Distill-Qwen-7B deepseek-v3.1 deepseek-v3p2 deepseek-v4-flash
        Qwen/QwQ-32B qwen3-30b-a3b-thinking-2507 qwen3.5:9b qwen4-max MiniMax-M2.1 minimax-m3 z-ai/glm-4.7
        NVIDIA-Nemotron-3-Nano step-3.5-flash kimi-k2.5 kimi-k2.6 kimi-k3 Kimi-VL-A3B-Thinking ernie-4.5-21b ernie-5.5
        Olmo-3-7B-Think tencent/hy3 hy4-preview k2-horizon command-a-03-2025 plamo-3-nict ergo-7b Apriel-1.6-15b"""
    outside = """gpt-5.4-mini claude-sonnet-4-6 qwen3-32b qwen3:4b qwen-4b Qwen3-4B glm-4.6 kimi-k2-thinking
        deepseek-r1-0528 kimi-k2-0905 deepseek-v3-0324 smollm3 gemma-4 gpt-oss-20b hunyuan-a13b
        olmo-3-instruct command-r"""
    assert [name for name in inside.split() if not may_start_inside(name)] == []
    assert [name for name in outside.split() if may_start_inside(name)] == []
