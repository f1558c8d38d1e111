import json

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from apps.definitions.errors import InvalidDefinition
from apps.definitions.files import AgentFile
from apps.definitions.yaml_text import to_yaml

DOCUMENT = {"slug": "büro", "instructions": "Say ${HOME} 🎉 \n\tand: no\n", "tool_sources": [{"name": "no"}]}


def read(content, name="agent.yaml"):
    return AgentFile(name, content if isinstance(content, bytes) else content.encode()).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [to_yaml(DOCUMENT), json.dumps(DOCUMENT, indent="\t")], ids=["yaml", "json"])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding):
    assert read(text.encode(encoding)) == read(text.replace("\n", "\r\n").encode(encoding)) == DOCUMENT


def test_instructions_are_a_block_even_with_tabs_and_trailing_spaces():
    assert "instructions: |\n  Say ${HOME} 🎉 \n  \tand: no\n" in to_yaml(DOCUMENT)
    assert to_yaml({"instructions": "a\r\n b"}) == 'instructions: "a\\r\\n\\\n  \\ b"\n'


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*" \t\n\r#:-\"'\\a1é🎉\x85\u2028\ufeff\x1b\xa0", "---", "...", "no"])).map(
        "".join
    )
)
@example("1e3")
@example("012")
@example("\n")
def test_any_text_comes_back_byte_for_byte(text):
    document = {"instructions": text, "name": text, "reply_schema": {text: [text, 1e22, 1.5]}}
    assert read(to_yaml(document)) == yaml.safe_load(to_yaml(document)) == document


def test_only_what_json_would_take_for_a_value_is_one():
    words = ["no", "on", "012", "1_000", "1:30", "0x1F", "2026-01-01", ".inf"]
    assert read(f"a: [{', '.join(words)}, 12, 1.5, True, ~]") == {"a": [*words, 12, 1.5, True, None]}


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: a: This is given on line 1 too."),
        ('{"a": {"b": 1, "b": 2}}', '"b" is given twice'),
        ("a: &x [1]\nb: *x", "line 1: a: Anchors, aliases and tags"),
        ("a: !!set {}", "line 1: a: Anchors, aliases and tags"),
        ("a: 1\nallowed_tools:\nb: 1", "line 2: allowed_tools: This has no value."),
        ("a: 1\n---\nb: 1", "line 3: A second document"),
        ("a:\n\tb: 1", "line 2: This is not valid YAML"),
        ("a: {{today}}", "in quotes"),
        ("a: " + "[" * 60, "nested more than"),
        ("a: 1e999", "Infinity"),
        (b"a: 1\nb: caf\xe9", "line 2: This is not UTF-8."),
        ("a: 1\nb: \x1b", "line 2: Remove the control character U+001B."),
        ("# nothing", "must hold an agent’s fields"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_line(content, says):
    with pytest.raises(InvalidDefinition) as refused:
        read(content)
    [message] = AgentFile("agent.yaml", b"").explain(refused.value)
    assert message.startswith("agent.yaml") and says in message
