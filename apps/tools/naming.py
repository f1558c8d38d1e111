"""The names that a tool may be offered under, all of which every provider accepts."""

import hashlib
import re
from uuid import UUID

NAME_CHARACTERS = 64


def model_names(tool: str, *, source_name: str, source_id: UUID) -> tuple[str, str, str]:
    """In order of preference: its own, with its source's before it, and that with a hash after it."""
    prefixed = _valid(f"{source_name[:20]}_{tool}")
    digest = hashlib.sha256(source_id.bytes + tool.encode()).hexdigest()[:10]
    return _valid(tool), prefixed, f"{prefixed[: NAME_CHARACTERS - len(digest) - 1]}_{digest}"


def _valid(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    # Gemini wants a letter or an underscore first.
    return (name if re.match(r"[A-Za-z_]", name) else f"_{name}")[:NAME_CHARACTERS]
