"""Text that Postgres can store and any encoder can write."""

import re
from typing import Any

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Join surrogate halves that belong together, and turn the rest and NUL into U+FFFD."""
    # Searching an upload's megabytes would hold up every other thread.
    if (text.isascii() and "\0" not in text) or not _UNSTORABLE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def storable_json(value: Any) -> Any:
    """Apply `storable` to every string in a decoded JSON value, keys included."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    return value
