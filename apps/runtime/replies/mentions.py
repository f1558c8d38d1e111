"""Telling reasoning from a sentence that may only be about its tags, by the characters around them.

`before` is the line so far, and `after` the next two characters. A doubt costs one more model request, and a wrong
certainty damages an answer, so these lean to doubt.
"""

import re

_SENTENCE_END = re.compile(r"(?:\A|[.!?。！？])\s*\Z")
_LIST_NUMBER = re.compile(r"\s*\d+\.\s*")
_CLOSING_PUNCTUATION = re.compile(r"[.,;:)](?:\s|\Z)")
_LINE_AFTER_A_COLON = re.compile(r"[:：][* \t\r]*\n\s*\Z")
_BEFORE_A_WORD = (" ", "(", '"', "'", "*", "“", "‘")
_AFTER_A_WORD = (" ", ".", ",", ";", ":", ")", '"', "'", "*", "”", "’", "…", "/")


def is_introduced(preceding: str) -> bool:
    """After a colon, tags on lines of their own may be an example that lacks its fence."""
    return bool(_LINE_AFTER_A_COLON.search(preceding))


def span_may_be_mention(before: str, inside: str, after: str) -> bool:
    tag_is_a_word = inside.startswith(_AFTER_A_WORD)
    if "\n" in inside and not tag_is_a_word and not inside.endswith(" "):
        return False
    if _sentence_goes_on(after):
        return True
    # No sentence runs a tag that it mentions into the next word, unless its script has no spaces.
    runs_into_a_word = after[:1].isascii() and after[:1].isalnum()
    return _inside_a_sentence(before) and (tag_is_a_word or not runs_into_a_word)


def unclosed_tag_may_be_mention(before: str, after: str) -> bool:
    if _inside_a_sentence(before):
        return not after.strip() or after.startswith(_AFTER_A_WORD) or not after[0].isascii()
    return _sentence_goes_on(after)


def unopened_tag_may_be_mention(before: str, after: str) -> bool:
    if before.endswith(_BEFORE_A_WORD):
        return after.startswith(_AFTER_A_WORD) or (_inside_a_sentence(before) and not after[:1].isalnum())
    if not before:
        return _sentence_goes_on(after)
    neighbours = before[-1] + after[:1]
    return all(letter.isalpha() and not letter.isascii() for letter in neighbours)


def _inside_a_sentence(before: str) -> bool:
    return not _SENTENCE_END.search(before) or bool(_LIST_NUMBER.fullmatch(before))


def _sentence_goes_on(after: str) -> bool:
    return (after.startswith(" ") and after[1:].islower()) or bool(_CLOSING_PUNCTUATION.match(after))
