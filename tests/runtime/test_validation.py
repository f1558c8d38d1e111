"""A reply loses its reasoning and nothing else, or is refused in words that the model can act on."""

import json
import random
import socket
import subprocess
from contextlib import suppress
from queue import SimpleQueue

import pytest

from apps.runtime.replies import schema as reply_schemas
from apps.runtime.replies.validation import InvalidReply, validate_reply

SCHEMA = {"type": "object", "properties": {"hour": {"type": "integer"}}, "required": ["hour"]}
SYNTAX = [
    *[
        "<think>",
        "</think>",
        "[THINK]",
        "[/THINK]",
        "<tool_call>",
        "[TOOL_CALLS]",
        '[search(q="x")]',
        "{",
        "}",
    ],
    *["<|channel|>", "analysis", "assistantfinal", " ", "\t", "word", "é🌊", '"', "\\", "[", "("],
]


def valid(text, *, starts_in_reasoning=False, schema=None, **options):
    return validate_reply(
        text,
        starts_in_reasoning=starts_in_reasoning,
        reply_schema=schema,
        tool_names={"search", "now"},
        **options,
    )


def validated(text, **options):
    reply = valid(text, **options)
    assert not reply.removed
    return reply.text


def refusal(text, **options):
    with pytest.raises(InvalidReply) as refused:
        valid(text, **options)
    return f"{refused.value.rule}: {refused.value}"


@pytest.mark.parametrize(
    "text",
    [
        "  Space stays.\r\n\r\n",
        "Sets look like {1, 2}, and a < b. <b>Bold</b>.",
        "Use `<think>` and ``</think> ` ``.",
        "```xml\n<think>a</think>\n<tool_call>\n```\nDone.",
        "````md\n```\n</think>\n```\n````",
        "~~~\r\n</think>\r\n~~~\r\n",
        "1. Like so:\n   ```\n   <think>\n\n   ```",
        "> ```\n> </think>\n> ```",
        "Indented:\n\n    <think>a</think>\n\nDone.",
        "```\nnever closed <think>",
        '{"note": "<think>a</think> <tool_call>"}',
        '{"name": "search", "rank": 1}',
        '{"name": "unknown", "arguments": {}}',
        '```python\nsearch(q="x")\n```',
        'Send:\n```json\n{"name": "search", "arguments": {}}\n```',
        "[print(x=1)] and [search(x)](https://example.com) and [now()](https://example.com)",
        "search(query) finds pages (quickly)",
        "Usage: tides [OPTIONS] [ARGS]",
        "analysis of tides is hard.",
        "Thought\nfor the day.",
        "thought",
        "analysisResult is a variable name.",
        "analysis and assistantfinal are channel names.",
        "write <function=handler> to bind it, or <function=searcher>",
        'Send {"arguments": {}, "name": "unknown"} or {"input": 1}.',
        '{"example": {"arguments": {}, "name": "search"}}',
        "Set auto=functions.all",
        "> ~~~\n> <think>\n\n- ~~~\n  </think>",
    ],
)
def test_everything_but_reasoning_arrives_byte_for_byte(text):
    assert validated(text) == text


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("<think>private</think>\n\nSix.", "\n\nSix."),
        ("\n    <think>private</think><think></think>Six.", "Six."),
        ("At <think>private ``` ` <tool_call></think>six `x`.", "At six `x`."),
        ("[THINK]private[/THINK]At <thinking>private</thinking>six.", "At six."),
        ("Let me see: <think>\nprivate\n</think>\n\nSix.", "Let me see: \n\nSix."),
        ("Checked. <think>private</think> It is six.", "Checked.  It is six."),
        ("- One\n\n    <think>private</think>Two", "- One\n\n    Two"),
        ("> ```\n> code\n\n<think>private</think>Six.", "> ```\n> code\n\nSix."),
        ('private</think>{"a": "<think>b</think>"}', '{"a": "<think>b</think>"}'),
        ("private [search(q=1)]</think>Six.", "Six."),
        ("<think>private</think>private again</think>Six.", "Six."),
        ("It`s\n\n<think>private</think>six `x`.", "It`s\n\nsix `x`."),
        ("\\`<think>private</think>Six\\`", "\\`Six\\`"),
        ("```\ncode\n```\n<think>private</think>Six.", "```\ncode\n```\nSix."),
        ('<think>private</think>{"a": "</think>"}', '{"a": "</think>"}'),
        ("analysisprivate.assistantfinalSix.", "Six."),
        ("analysisprivate.assistantfinalAt <think>private</think>six.", "At six."),
        ("<|channel|>analysis<|message|>private<|end|><|channel|>final<|message|>Six.<|return|>", "Six."),
        ("<|channel>thought\nprivate<channel|>Six.", "Six."),
    ],
)
def test_reasoning_outside_code_is_removed(text, reply):
    assert validated(text) == reply


def test_a_model_that_starts_in_reasoning_answers_after_its_first_closing_tag():
    assert validated("```\nprivate</think>Six `</think>`", starts_in_reasoning=True) == "Six `</think>`"
    assert "</think>" in refusal("private", starts_in_reasoning=True)


@pytest.mark.parametrize("text", ["", " \n", "<think>private</think>\n", "private</think>"])
def test_an_empty_reply_is_refused(text):
    assert refusal(text).startswith("empty:")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Qwen wraps its notes in <think> and </think> tags.", "Qwen wraps its notes in  tags."),
        ("<think> and </think> are its tags.", " are its tags."),
        ("Yes. <think>...</think> is the format.", "Yes.  is the format."),
        ("The format is: <think>notes</think>", "The format is: "),
        ('Use "[THINK]" and "[/THINK]".', 'Use "".'),
        ("Open with <think>.\nClose with </think>.", "Open with ."),
        ("Tags:\n1. <think>\n2. </think>", "Tags:\n1. "),
        ("它用<think>和</think>标签。", "它用标签。"),
        ("It is six. Qwen writes <think> first.", "It is six. Qwen writes "),
        ("It ends with </think>\n\nThen it answers.", "\n\nThen it answers."),
        ("</think> ends it.", " ends it."),
        ("It looks like this:\n\n<think>\nnotes\n</think>\n\nSee?", "It looks like this:\n\n\n\nSee?"),
        ("**Format:**\r\n<think>\r\nnotes\r\n</think>", "**Format:**\r\n"),
        ("The closing tag is:\n</think>\nThen it answers.", "\nThen it answers."),
    ],
)
def test_what_may_be_a_mention_is_asked_for_again_and_then_removed_openly(text, left):
    told = refusal(text)
    assert told.startswith("reasoning_tags_mentioned:") and "backticks" in told
    for reply in (valid(text, last_try=True), valid(text, cut_short=True)):
        assert reply.text == left
        assert "removed" in reply.removed


def test_the_last_try_excuses_nothing_but_a_mention():
    assert validated("<think>private</think>Six.", last_try=True) == "Six."
    assert refusal("Six. <think>private", last_try=True).startswith("unclosed_reasoning:")
    assert refusal("Six. <tool_call>", last_try=True).startswith("tool_call_as_text:")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        *[
            (f"Six. {end}", "Six. ")
            for end in ("<think>private", "</thi", "[TOOL_", "<function=sea", "[search(q")
        ],
        *[(f"Six. {end}", "Six. ") for end in ('{"name": "search", "argu', '{"arguments": {"q": "x')],
        *[(text, text) for text in ("I want to", "a < b", "See [the", "```\n<thi", '{"hour": 6, "no')],
    ],
)
def test_a_text_cut_short_loses_only_the_control_syntax_that_it_ends_inside(text, kept):
    assert validated(text, cut_short=True) == kept


@pytest.mark.parametrize(
    "text",
    [
        "<think>private",
        "analysisQuestion asks",
        'search(q="x',
        '```json\n{"args": {"q": "x',
        "Six <tool_call>",
    ],
)
def test_a_text_cut_short_in_its_reasoning_or_a_call_is_no_reply(text):
    assert refusal(text, cut_short=True).startswith(("empty:", "tool_call_as_text:"))


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("<think>private", "never closed"),
        ("Six. [THINK]private", "never closed"),
        ("Step 1: back up. Step 2: it ends with </think> and then answers.", "backticks"),
        ('The tag is "[/THINK]".', "backticks"),
        ("analysisThey want tides.", "reasoning"),
        ("analysisTides matter.assistantcommentary", "reasoning"),
        ("Six <thi<think>a</think>nk>private", "reasoning"),
        ("thought\nThey want tides.Six.", "reasoning"),
    ],
)
def test_reasoning_with_no_clear_end_is_refused(text, told):
    assert told in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        'Looking. <tool_call>{"name": "other"}</tool_call>',
        "<function=search><parameter=q>x</parameter></function>",
        '<｜DSML｜invoke name="search">',
        "<｜tool▁calls▁begin｜>",
        '<|python_tag|>{"name": "search"}',
        "[TOOL_CALLS]search",
        'search[ARGS]{"q": "x"}',
        'commentary to=functions.search json{"q": "x"}',
        'Looking. [search(q="x"), now()]',
        "[now()]",
        'search(q="x")\n',
        '{"arguments": {"q": "x"}, "name": "search"}',
        '[{"name": "search", "parameters": {}}]',
        '{"tool_calls": [{"function": {"name": "search"}}]}',
        'Looking. {"name": "search", "arguments": {"q": "x"}}',
        '```json\n{"name": "search", "arguments": {}}\n```',
        '```\n{"arguments": {}, "name": "search"}\n```',
        'Looking. {"arguments": {"q": "}"}, "name": "search"} Wait.',
        'private</think>search(q="x")',
        '```tool_code\nsearch(q="x")\n```',
    ],
)
def test_a_tool_call_written_as_text_is_refused(text):
    assert refusal(text).startswith("tool_call_as_text:")


def test_an_envelope_keeps_its_own_spelling():
    assert validated('<think>private</think>{ "hour":6.0 }\n', schema=SCHEMA) == '{ "hour":6.0 }\n'


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("Six.", "not valid JSON"),
        ('Here:\n```json\n{"hour": 6}\n```', "not valid JSON"),
        ('```json\n{"hour": 6}\n```\n```\n{"hour": 7}\n```', "not valid JSON"),
        ("```json\n{}\n```", "required"),
        ('{"hour": NaN}', "NaN"),
        ("[" * 5000, "not valid JSON"),
        ("{}", "'hour' is a required property"),
        ('{"hour": "six"}', "$.hour: 'six' is not of type 'integer'"),
        (json.dumps({"hour": "x" * 5000}), "is not of type 'integer'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_missed_schema_is_explained_briefly(text, told):
    message = refusal(text, schema=SCHEMA)
    assert message.startswith("schema_mismatch:") and told in message
    assert len(message) < 1000


def test_an_empty_schema_still_asks_for_json():
    assert "not valid JSON" in refusal("Six.", schema={})


def test_a_schema_is_read_in_its_own_dialect():
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"$ref": "#"}], "type": "array"}
    assert validated("[[], 1]", schema=schema) == "[[], 1]"
    assert "$[0]" in refusal("[1]", schema=schema)


def test_a_pattern_that_would_take_years_is_given_up_on():
    schema = {"properties": {"title": {"pattern": r"^(\w+\s?)+$"}}}
    assert validated('{"title": "é shipped"}', schema=schema) == '{"title": "é shipped"}'
    assert "too long" in refusal(json.dumps({"title": "Your order shipped " * 9 + "."}), schema=schema)


def test_a_remote_ref_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        assert "$ref" in refusal("{}", schema={"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema"})
        with pytest.raises(BlockingIOError):
            server.accept()


def test_unique_items_follow_json_equality_at_any_length():
    schema = {"uniqueItems": True}
    many = json.dumps([True, 1, *({"n": n} for n in range(30_000))])
    assert validated(many, schema=schema) == many
    assert "repeated" in refusal('[{"a": 1, "b": 2}, {"b": 2.0, "a": 1}]', schema=schema)


def test_code_and_json_arrive_byte_for_byte_whatever_they_hold():
    rng = random.Random(4)
    for _ in range(500):
        content = "".join(rng.choices(SYNTAX, k=rng.randrange(1, 8)))
        for text in (
            f"Like so:\n```\n{content}\n\n`{content}\n```\nDone.",
            f"Write `{content}` there.",
            json.dumps({"text": content, content: [1]}, indent=rng.choice([None, 2]), ensure_ascii=False),
        ):
            assert validated(text) == text
            assert validated(f"<think>private</think>{text}") == text


def test_any_text_gives_a_reply_made_of_its_own_characters_or_a_refusal():
    rng = random.Random(5)
    replies = 0
    for _ in range(1500):
        text = "".join(rng.choices([*SYNTAX, "`", "```", "~~~", "\n", "\n\n", "1", "]"], k=rng.randrange(10)))
        with suppress(InvalidReply):
            reply = validated(
                text, starts_in_reasoning=rng.random() < 0.1, schema=rng.choice([None, None, {}])
            )
            remaining = iter(text)
            assert reply.strip()
            assert all(character in remaining for character in reply)
            replies += 1
    assert replies > 250


@pytest.mark.parametrize(
    "unit", ["`", "` ``", "\n", " ", "[", "[a(", "{ ", "<", "\n```", "\n>", "~", "a", "\\"]
)
def test_a_long_run_of_near_misses_arrives_whole(unit):
    text = f"Six {unit * (20_000 // len(unit))}"
    assert validated(text) == text


@pytest.mark.parametrize(
    "fenced",
    ["```json\n%s\n```", " ```\r\n%s\r\n```\n", "~~~~ JSON\n%s\n~~~~", "<think>a</think>```json%s```"],
)
def test_an_envelope_in_a_code_fence_is_the_bare_json(fenced):
    envelope = '{"hour": 6, "code": "```"}'
    assert validated(fenced % envelope, schema=SCHEMA) == envelope


def test_one_process_checks_reply_after_reply_and_is_replaced_if_it_dies(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(reply_schemas, "_idle_checkers", SimpleQueue())
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    schema = {"items": {"$ref": "#/$defs/Hour"}, "$defs": {"Hour": SCHEMA}}
    assert validated('[{"hour": 6}]', schema=schema) == '[{"hour": 6}]'
    assert "$[0]" in refusal("[{}]", schema=schema)
    [checker] = started
    checker.kill()
    checker.wait()
    assert validated("[]", schema=schema) == "[]"
    assert started[1].communicate() == ("", None)
