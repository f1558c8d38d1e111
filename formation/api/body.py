"""Request bodies as JSON that Python, Postgres and any client can all hold."""

import json
import math
from typing import Any

from formation.errors import invalid_request
from formation.text import storable_json

# Validators and encoders recurse, with several frames a level.
MAX_DEPTH = 50


def parse_object(body: bytes) -> dict[str, Any]:
    """NUL and lone surrogates become U+FFFD."""
    too_deep = invalid_request(f"The body is nested more than {MAX_DEPTH} levels deep.")
    try:
        value = json.loads(body, parse_constant=_finite, parse_float=_finite, parse_int=_integer)
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        raise invalid_request(f"The body is not valid JSON. {error}.") from None
    except UnicodeDecodeError:
        raise invalid_request("The body is not valid JSON. Encode it as UTF-8.") from None
    if not isinstance(value, dict):
        raise invalid_request("The body must be a JSON object.")
    if _is_too_deep(value):
        raise too_deep
    return storable_json(value)


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise invalid_request("The body holds NaN, Infinity or a number beyond 1.8e308.")
    return number


def _integer(literal: str) -> int:
    _finite(literal)
    return int(literal)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    return bool(level)
