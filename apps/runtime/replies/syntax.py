"""How each family of models writes a call, or opens a private channel. Nothing here knows Markdown.

The patterns are `StreamPattern`s: every repeat is bounded, and each ends on a character that decides it.
"""

import re
from dataclasses import dataclass

_SPACE = r"\s{0,64}"
TOOL = r"([\w.-]{1,64})"
"""A pattern with this in it matches only where it names an offered tool."""

ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_ARGUMENT_KEY = rf'"(?:{"|".join(ARGUMENT_KEYS)})"'
_FIRST_ARGUMENT = r"""["']|\w{1,64} ?="""


@dataclass(frozen=True, kw_only=True)
class Family:
    calls: tuple[str, ...] = ()
    """Patterns for the start of a tool call."""
    openings: tuple[str, ...] = ()
    """How a private channel begins the text. The lower case sets a word apart from a sentence."""


FAMILIES = {
    "Qwen, Hermes, MiniMax": Family(
        calls=(
            r"</?(?:\w{1,16}:)?(?:tool_calls?|function_calls?|tool_use)>",
            rf"""<function= ?["']?(?:functions\.)?{TOOL}[^\w.-]""",
        ),
    ),
    "Claude": Family(calls=("<invoke name=",)),
    "DeepSeek": Family(calls=("<｜(?:DSML｜|tool▁)",)),
    "Gemma": Family(calls=(r"<\|tool_call",), openings=("thought\n", "thought\r\n")),
    "gpt-oss": Family(
        calls=(r"(?i:<\|(?:channel|message|call)\|)", r"\bto=functions\."),
        # The words are what is left when a server strips the special tokens.
        openings=("<|start|>", "<|channel|>", "assistantanalysis", "assistantcommentary", "assistantfinal"),
    ),
    "Mistral": Family(calls=(r"\[TOOL_CALLS\]", rf"\[ARGS\]{_SPACE}\{{")),
    "Llama": Family(
        calls=(
            r"<\|python_tag\|",
            # A link such as `[len()](url)` is not a call list.
            rf"\[\s{{0,16}}{TOOL}\(\s{{0,16}}(?:{_FIRST_ARGUMENT}|\)(?:,|\][^(]))",
        )
    ),
    "Any, in JSON": Family(
        calls=(rf'\{{{_SPACE}"(?:name|tool)"{_SPACE}:{_SPACE}"{TOOL}"{_SPACE},{_SPACE}{_ARGUMENT_KEY}',)
    ),
}

MARKER_START = r"[<\[{◁]|[tT](?=[oO]=|[oO]?\Z)"
"""Finds, cheaply, every place where a call or one of the `spellings` may begin."""

ARGUMENTS_FIRST = rf"\{{{_SPACE}{_ARGUMENT_KEY}{_SPACE}:"
"""Only the rest of this object can say whether it is a call."""

BARE_CALL = rf"{TOOL}\({_SPACE}(?:{_FIRST_ARGUMENT}|[{{)])"
DATA_LANGUAGES = ("json", "tool_call", "tool_code")
"""What models label a fence that holds a call."""

CALLS = tuple(call for family in FAMILIES.values() for call in family.calls)
CHANNEL_WORD = "analysis|commentary"
"""Names of gpt-oss's channels that may also open a sentence."""
# In a sentence, punctuation or a space and a plain word follow. Reasoning runs on, or starts with a capital.
_NO_SENTENCE = r"[^ ,.:;!?'’-]| (?:[A-Z<{\s]|to=|json ?\{)"
CHANNEL = f"(?P<word>{CHANNEL_WORD})(?:{_NO_SENTENCE})|" + "|".join(
    f"(?i:{re.escape(opening)})" if opening.startswith("<") else re.escape(opening)
    for family in FAMILIES.values()
    for opening in family.openings
)
