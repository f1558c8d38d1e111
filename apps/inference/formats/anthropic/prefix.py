"""Claude refuses its own thinking once anything before it has changed, so thinking is kept with a digest of that."""

import hashlib
import json
from typing import Any

from apps.inference.decoder import Json
from formation.text import storable_json


class Prefix:
    """A request's model, system prompt and tools, and the messages added so far."""

    def __init__(self, body: Json) -> None:
        self._hash = hashlib.sha256()
        self._add([body["model"], body.get("system"), body.get("tools")])

    def add_message(self, message: Json) -> None:
        """The cache's mark moves on with each request, and does not count as a change."""
        blocks = [
            {name: each[name] for name in each if name != "cache_control"} for each in message["content"]
        ]
        self._add(message | {"content": blocks})

    def _add(self, value: Any) -> None:
        self._hash.update(json.dumps(storable_json(value), sort_keys=True).encode())

    def digest(self) -> str:
        return self._hash.hexdigest()
