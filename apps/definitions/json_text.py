"""A document in JSON, from a file or a request."""

import json
from collections import Counter
from typing import Any

from apps.definitions.documents import Settings
from apps.definitions.errors import invalid
from formation.json_body import parse_storable_object


def read_json(body: bytes) -> Settings:
    document = parse_storable_object(body)
    json.loads(body, object_pairs_hook=_refuse_repeats)
    return document


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise invalid((), f"{json.dumps(name[:100])} is given twice in one object. Keep one.")
