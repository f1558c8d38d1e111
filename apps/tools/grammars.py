"""Constraints that a server which decodes by grammar, such as llama.cpp, refuses or misreads.

One of them costs the whole request, or the grammar of all its tools. So the model gets it in words instead.
"""

import re
from typing import Any

# A grammar spells each repetition out, and llama.cpp gives up at 2,000.
_MOST_REPEATS = 999
_LONGEST_PATTERN = 200
_IN_WORDS = {
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
}

# A pattern is applied to the string as JSON writes it, so nothing here can match a quote or a backslash.
_LITERAL = r"[A-Za-z0-9 !#%&',/:;<=>@_~-]|\\[$()*+.?\[\]^{|}]"
_CLASS = r"\[(?!\])-?(?:[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]|[A-Za-z0-9 !#$%&'()*+,./:;<=>?@_{|}~])*-?\]"
_REPEAT = r"[?*+]|\{[1-9][0-9]{0,2}\}|\{[0-9]{1,3},(?:[1-9][0-9]{0,2})?\}"
_PORTABLE = re.compile(rf"\^(?:(?:{_LITERAL}|{_CLASS})(?:{_REPEAT})?)+\$")


def put_in_words(schema: dict[str, Any]) -> bool:
    """Moves such constraints to the schema's description. False if it has none."""
    sentences = [
        sentence.format(schema.pop(keyword))
        for keyword, sentence in _IN_WORDS.items()
        if schema.get(keyword, 0) > _MOST_REPEATS
    ]
    if "pattern" in schema:
        if portable := _portable(schema["pattern"]):
            schema["pattern"] = portable
        else:
            sentences.append(f"Must match the regular expression /{schema.pop('pattern')}/.")
    if sentences:
        schema["description"] = " ".join([schema.get("description", ""), *sentences]).strip()
    return bool(sentences)


def is_pattern(value: str) -> bool:
    try:
        return bool(re.compile(value))
    except (re.error, OverflowError):
        return False


def _portable(pattern: str) -> str | None:
    if len(pattern) > _LONGEST_PATTERN:
        return None
    spelled = re.sub(r"\[[^\]]*\]|\\.", _digits_spelled_out, pattern)
    return spelled if _PORTABLE.fullmatch(spelled) and is_pattern(spelled) else None


def _digits_spelled_out(piece: re.Match[str]) -> str:
    return piece[0].replace(r"\d", "0-9" if piece[0].startswith("[") else "[0-9]")
