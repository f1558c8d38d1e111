"""Whatever schema a server lists, providers accept what is made of it, and it keeps every argument."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from apps.tools.grammars import is_pattern
from apps.tools.parameters import _Arguments, reshape
from apps.tools.schemas import Repair, UnusableTool, check_size
from tests.support.provider_rules import BadRequest, check_parameters

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def having(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


REFUSED = {
    "empty": ({}, {}),
    "no items": (having(ids={"type": ["array", "null"]}), {"ids": [1, "a"]}),
    "root anyOf": (
        {"anyOf": [having("id", id=TEXT), having("id", id=NUMBER, all=TEXT)]},
        {"id": 1, "all": "y"},
    ),
    "one of two": (
        {**having(a=TEXT, b=TEXT), "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"b": ""},
    ),
    "root allOf": ({"allOf": [having("a", a=TEXT), having(b=NUMBER)], "not": having("c")}, {"a": "", "b": 1}),
    "root $ref": (
        {"$ref": "#/definitions/Node", "definitions": {"Node": having(next={"$ref": "#/definitions/Node"})}},
        {"next": {"next": {}}},
    ),
    "$ref into a branch": (
        {"anyOf": [having(a=NUMBER), having(b={"$ref": "#/anyOf/0/properties/a"})]},
        {"a": 1, "b": 2},
    ),
    "$ref to nowhere": (having(a={"$ref": "#/$defs/Gone"}, b={"$ref": "other.json"}), {"a": 1, "b": 2}),
    "conditional": ({"if": having(a=TEXT), "then": having(b=TEXT)}, {"a": "", "b": ""}),
    "old drafts": (
        having(
            pair={"type": "array", "items": [TEXT, NUMBER], "required": True},
            n={"type": "int", "minimum": 0, "exclusiveMinimum": True},
        ),
        {"pair": ["a", 1], "n": 1},
    ),
    "PHP's empty object": ({"type": "object", "properties": [], "required": None}, {}),
    "another regex dialect": (having(word={**TEXT, "pattern": r"^\p{L}+$"}), {"word": "é"}),
    "names": (having("$top", **{"$top": NUMBER, "_top": TEXT}), {"$top": 1, "_top": "a"}),
}


@pytest.mark.parametrize(("original", "arguments"), REFUSED.values(), ids=REFUSED)
def test_a_refused_schema_is_reshaped_with_all_its_arguments(original, arguments):
    with pytest.raises(BadRequest):
        check_parameters(json.dumps(original))
    schema, renamed = reshape(original)
    check_parameters(json.dumps(schema))
    offered_as = {renamed.get(name, name): name for name in schema["properties"]}
    Draft202012Validator(schema).validate({offered_as[name]: value for name, value in arguments.items()})


def test_a_union_says_which_arguments_go_together():
    add = having("op", "title", op={"const": "add"}, title=TEXT)
    drop = having("op", "id", op={"const": "drop"}, id=NUMBER)
    assert reshape({"oneOf": [add, drop]})[0] == {
        **having("op", op={"anyOf": [{"const": "add"}, {"const": "drop"}]}, title=TEXT, id=NUMBER),
        "description": 'Give at least (op="add", title) or (op="drop", id).',
    }


def test_an_accepted_schema_is_left_as_it_is():
    schema = {
        **having(
            "to", to={"$ref": "#/$defs/Place"}, type={"anyOf": [TEXT, {"type": "null"}], "default": None}
        ),
        "additionalProperties": False,
        "$defs": {"Place": having("zip", zip={**TEXT, "pattern": "^[0-9]+$", "description": "Postcode"})},
    }
    assert reshape(schema) == (schema, {})


def test_a_definition_is_read_once_however_often_it_is_referred_to():
    doubling = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
    schema, _ = reshape({"$ref": "#/$defs/d0", "$defs": {**doubling, "d60": having("a", a=TEXT)}})
    assert (schema["properties"], schema["required"]) == ({"a": TEXT}, ["a"])

    names = [f"p{n}" for n in range(1200)]
    wide = having(*names, **dict.fromkeys(names, TEXT))
    for keyword in ("allOf", "anyOf"):
        schema, _ = reshape({keyword: [{"$ref": "#/$defs/W"}] * 1200, "$defs": {"W": wide}})
        assert (schema["properties"], schema["required"]) == (wide["properties"], names)


def nested(depth, inner):
    return {"items": nested(depth - 1, inner)} if depth else inner


WIDE = having(*(f"p{n}" for n in range(3000)))
COSTLY = {
    "sums": {"allOf": [{"$ref": "#/$defs/W", "required": ["a"]}] * 1000, "$defs": {"W": WIDE}},
    "choices": {
        "allOf": [{"anyOf": [{"$ref": "#/$defs/W"}, WIDE | {"required": ["a"]}]}] * 500,
        "$defs": {"W": WIDE},
    },
    "copies": {
        "allOf": [{"$ref": "#" + "/items" * depth} for depth in range(1, 60)],
        **nested(60, {"description": "x" * 50_000}),
    },
    "ranges": {"patternProperties": {f"[a-\uffff]{n}": {} for n in range(3000)}},
}


@pytest.mark.parametrize("original", COSTLY.values(), ids=COSTLY)
def test_a_schema_that_stands_for_a_huge_one_is_refused_before_it_is_built(original):
    check_size(original)
    with pytest.raises(UnusableTool, match="too large"):
        _Arguments(repair := Repair(original)).gather(repair.root)


@pytest.mark.parametrize(
    "pattern",
    [
        *(
            "[A-Z]{2}",
            "^AB",
            "^a|b$",
            "^a$|^b$",
            r"^\S+$",
            r"^[\w-]+$",
            r"^a\/b$",
            r"^[a\-z]+$",
            "^a+?$",
            "^.*$",
        ),
        *(
            "^(?=a)[a-z]+$",
            r"^\bA$",
            "^[^a]$",
            "^[ -~]$",
            "^[a-z]{1,5000}$",
            r"^\p{L}+$",
            r"^[\\d]$",
            "^[z-a]$",
        ),
    ],
)
def test_a_pattern_that_a_grammar_would_refuse_or_misread_is_given_in_words(pattern):
    schema, _ = reshape(having(code={**TEXT, "pattern": pattern, "description": "The code."}))
    said = f"The code. Must match the regular expression /{pattern}/."
    assert schema["properties"]["code"] == {**TEXT, "description": said}


def test_a_plain_pattern_stays_and_a_huge_bound_is_given_in_words():
    code = {**TEXT, "pattern": r"^[A-F\d]{2}\.\d+$", "minLength": 4, "maxLength": 2000}
    assert reshape(having(code=code))[0]["properties"]["code"] == {
        **TEXT,
        "pattern": r"^[A-F0-9]{2}\.[0-9]+$",
        "minLength": 4,
        "description": "At most 2000 characters.",
    }


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*"^$a1|+?.", r"\d", r"[a\d]", r"\\d", "{2}"]), max_size=4).map("".join),
    st.text("a1d", max_size=3),
)
def test_what_the_server_accepts_is_still_accepted(middle, value):
    for pattern in filter(is_pattern, (middle, f"^{middle}$")):
        matching = {"pattern": pattern}
        either = {"oneOf": [matching, {"pattern": "d"}]}
        for code in (matching, {"not": matching}, either, {"if": matching, "then": {"const": "a"}}):
            schema, _ = reshape(having(code=code))
            if Draft202012Validator(code).is_valid(value):
                Draft202012Validator(schema).validate({"code": value})
        if kept := reshape(having(code=matching))[0]["properties"]["code"].get("pattern"):
            assert bool(re.search(kept, value)) == bool(re.search(pattern, value))


KEYWORDS = "type properties required items anyOf oneOf allOf not if $ref $defs enum pattern minimum default"
OTHERS = "dependencies additionalProperties patternProperties a $b array object # #/$defs/a #/anyOf/0 #a ("
WORDS = st.sampled_from(f"{KEYWORDS} {OTHERS}".split())
VALUES = st.recursive(
    WORDS | st.sampled_from([None, True, False, -1, 1.5, float("inf")]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=15,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.dictionaries(WORDS, VALUES, max_size=4))
def test_any_json_gives_an_accepted_schema_or_a_reason(part):
    for original in (part, having(a=part)):
        try:
            schema, _ = reshape(original)
        except UnusableTool:
            continue
        check_parameters(json.dumps(schema, allow_nan=False))
