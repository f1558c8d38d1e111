"""Messages that are for Formation, and not for the model."""

import re

# With what phones and pasting add: quotes, formatting, a full stop and invisible characters.
_TRIMMING = r"[\s\u200b-\u200f\u2060\ufeff`*_'\"“”‘’«»]*+"
_NEW_CHAT = re.compile(rf"{_TRIMMING}(?:[/／]new|new\s++chat){_TRIMMING}[.!。]?{_TRIMMING}", re.IGNORECASE)


def asks_for_new_chat(text: str) -> bool:
    """`text` no longer holds the bot's mention."""
    return _NEW_CHAT.fullmatch(text) is not None
