"""How models mark their reasoning and wrap their answers. Both guards and validation read this one table.

Openers are sources for a `StreamPattern`. Letter case counts nowhere.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

StartsInside = bool | Literal["maybe"]
"""Whether the chat template has opened the reasoning already, so that the text shows only its end."""


@dataclass(frozen=True)
class Spelling:
    opener: str
    closer: str
    ordinary: bool = False
    """An answer might begin so too. Such reasoning must open the reply, and such a wrapper must follow reasoning."""
    closes_alone: bool = True
    """With no opener, the closer makes reasoning of all before it. Not so one that may also end an answer."""

    @cached_property
    def closing(self) -> re.Pattern[str]:
        return re.compile(self.closer, re.IGNORECASE)


def _pair(opener: str, closer: str, **options: bool) -> Spelling:
    return Spelling(re.escape(opener), re.escape(closer), **options)


def _tag(name: str, **options: bool) -> Spelling:
    return Spelling(f"<{name}>", f"</{name}>", **options)


_HERE_IS = "here(?: is|['’]s) my"

REASONING = (
    *map(_tag, ("think", "thinking", "thought")),
    _tag(r"\w{1,16}:think"),  # MiniMax, Seed, ERNIE
    _tag(r"think:[\w.-]{1,64}"),  # Hunyuan
    _tag(r"ifm\|think(?:_fast|_faster)?"),  # Horizon
    _pair("◁think▷", "◁/think▷"),  # Kimi VL
    _pair("<|open|>think<|sep|>", "<|close|>think<|sep|>"),  # Kimi K3
    _pair("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    _pair("[THINK]", "[/THINK]"),  # Mistral
    _pair("<|channel>", "<channel|>"),  # Gemma
    _pair("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    _pair("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    _pair("<ctrl1>", "<ctrl2>"),  # Ergo
    _pair("<|begin_of_thought|>", "<|end_of_thought|>"),
    _pair("<|think|>", "<|end|>", closes_alone=False),  # Solar
    _pair("<|content_thinking|>", "<|end_message|>", closes_alone=False),  # Inkling
    Spelling(r"(?:<\|start\|>assistant )?\bto=self<\|message\|>", r"<\|eom\|>", closes_alone=False),  # Muse
    _tag("reason", ordinary=True, closes_alone=False),
    _tag("reasoning", ordinary=True, closes_alone=False),
    Spelling(
        f"{_HERE_IS} thought process:", f"{_HERE_IS} response:", ordinary=True, closes_alone=False
    ),  # Granite
    _pair("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]", ordinary=True),  # Apriel
)

WRAPPERS = (
    _tag("answer", ordinary=True),
    _tag("response", ordinary=True),
    _pair("<|START_TEXT|>", "<|END_TEXT|>"),
    _pair("<|START_RESPONSE|>", "<|END_RESPONSE|>"),
    _pair("<|begin_of_solution|>", "<|end_of_solution|>"),
    Spelling(r"<\|open\|>response<\|sep\|>", r"<\|close\|>response<\|sep\|>(?:<\|close\|>message<\|sep\|>)?"),
    Spelling(r"(?:<\|begin\|>assistant)?<\|content\|>", r"<\|end\|>|<\|flush\|>"),
    Spelling(r"(?:<\|message_model\|>)?<\|content_text\|>", r"<\|end_message\|>"),
    Spelling(r"(?:<\|start\|>assistant )?to=user<\|message\|>", r"<\|eot\|>"),
)

# Their templates open the reasoning, always or with thinking on, or nobody has confirmed that they do not.
_MAY_START_INSIDE = re.compile(
    r"deepseek-?(?:r1(?!-0528)|(?:chat-)?v3[._p-][12](?!\d)|v4)|r1-distill|qwq|qwen-?(?:3.*thinking|3[._p]5|4(?!\d*b))"
    r"|minimax-?m[23]|glm-?4[._p-]7|nemotron-?3|step-?3[._p-]5|kimi-?(?:k2[._p-][5-9](?!\d)|k3|vl.*thinking)"
    r"|ernie-?[45][._p-]5|olmo-?3.*think|(?<![a-z])hy[34]|k2-?horizon|command-?a(?![a-z])|plamo-?3|(?<![a-z])ergo"
    r"|apriel-?1[._p-]6",
    re.IGNORECASE,
)


def _any_of(patterns: Iterable[str]) -> str:
    return f"(?i:{'|'.join(patterns)})"


OPENER = _any_of(each.opener for each in REASONING if not each.ordinary)
FIRST_OPENER = _any_of(each.opener for each in REASONING)
LONE_CLOSER = _any_of(each.closer for each in REASONING if each.closes_alone)
WRAPPER = _any_of(each.opener for each in WRAPPERS)


def opened_by(opener: str) -> Spelling:
    return next(each for each in (*REASONING, *WRAPPERS) if re.fullmatch(each.opener, opener, re.IGNORECASE))


def may_start_inside(model_id: str) -> bool:
    return bool(_MAY_START_INSIDE.search(model_id))
