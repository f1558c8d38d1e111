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
        self.add([body["model"], body.get("system"), body.get("tools")])

    def add(self, part: Any) -> None:
        self._hash.update(json.dumps(storable_json(part), sort_keys=True).encode())

    def digest(self) -> str:
        return self._hash.hexdigest()
