"""A text that opens in a private channel. Only its end can say where the answer is, or that there is none."""

import re

from apps.runtime.replies.syntax import CHANNEL_WORD, FAMILIES

_GPT_OSS = FAMILIES["gpt-oss"].openings
_ORDINARY_WORDS = CHANNEL_WORD.split("|")
_FINAL = re.compile(
    r"""(?<![ `"'])assistantfinal|assistantfinal(?![ `"'.,])"""
    r"|(?i:<\|channel\|>final(?: ?<\|constrain\|>\w++)?<\|message\|>)"
)
# Words that follow the reasoning with no channel of their own.
_LAST_END = re.compile(r"<\|end\|>(?=\s*+[^<\s](?:[^<]|<(?!\|))*+\Z)", re.IGNORECASE)
_ENDING = re.compile(r"(?:<\|end\|>)?(?:<\|return\|>)?\Z", re.IGNORECASE)
# With its tokens stripped, reasoning runs into the channel's name, and looks like `analysisResult`.
_RUN_ON = re.compile("analysis[A-Z]")
_RUN_ON_SENTENCE = re.compile(
    r"analysis(?:We|I|The|They|This|That|There|It|He|She|You|User|Need|Let|Okay|OK|Ok|Hmm|So|Now|First|To|A)[ ,:'’]"
)
_ANOTHER_CHANNEL = re.compile("assistant(?:analysis|commentary)")


def final_channel(text: str) -> tuple[int, int] | None:
    final = _FINAL.search(text) or _LAST_END.search(text)
    return (final.end(), len(_ENDING.sub("", text))) if final else None


def answer_after_channels(text: str, opening: str, *, cut_short: bool) -> tuple[int, int] | None:
    """Where the answer starts and ends, or None if the text is all private."""
    if opening.lower() not in (*_GPT_OSS, *_ORDINARY_WORDS):
        # Nothing marks where Gemma's reasoning ends.
        return None
    if answer := final_channel(text):
        return answer
    words = text.lstrip()
    if opening not in _ORDINARY_WORDS or _RUN_ON_SENTENCE.match(words):
        return None
    if _RUN_ON.match(words) and (cut_short or _ANOTHER_CHANNEL.search(words)):
        return None
    return 0, len(text)
