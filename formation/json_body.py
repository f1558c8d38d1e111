"""How every route reads a JSON body. What cannot be read is refused with its cause."""

import json
import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from formation.errors import Refusal, invalid_request
from formation.limits import LIST_ITEMS
from formation.text import storable_json

# Validators and encoders recurse, with several frames a level.
MAX_DEPTH = 50


def parse_json(body: bytes | str, **number_parsers: Callable[[str], Any]) -> Any:
    try:
        return json.loads(body, **number_parsers)  # type: ignore[arg-type]
    except json.JSONDecodeError as error:
        raise invalid_request(f"The body is not JSON, or not valid JSON. {error}.") from None
    except UnicodeDecodeError:
        raise invalid_request("The body is not valid JSON. Encode it as UTF-8.") from None
    except RecursionError:
        raise invalid_request("The body is nested too deeply.") from None
    except ValueError:
        raise invalid_request("The body holds too long a number.") from None


def parse_object(body: bytes | str, **number_parsers: Callable[[str], Any]) -> dict[str, Any]:
    value = parse_json(body, **number_parsers)
    if not isinstance(value, dict):
        raise invalid_request("The body must be a JSON object.")
    if len(value) > LIST_ITEMS:
        raise invalid_request(f"The body has over {LIST_ITEMS:,} fields.")
    for name, field in value.items():
        if any(len(each) > LIST_ITEMS for level in _levels(field) for each in level):
            raise invalid_request(
                f"{name[:100]}: Too many items. No list or object may have over {LIST_ITEMS:,}."
            )
    return value


def parse_storable_object(body: bytes) -> dict[str, Any]:
    """Only what Postgres and any client can hold. NUL and lone surrogates become U+FFFD."""
    return _storable(parse_object(body, **_STORABLE_NUMBERS))


def storable_value(value: Any, *, most_bytes: int) -> Any:
    """A decoded value as it can be stored. Raises `ValueError`, whose text follows "It must"."""
    try:
        compact = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")
        if len(compact) > most_bytes:
            raise ValueError(f"be at most {most_bytes // 1024} KiB of JSON")
        return _storable(parse_json(compact, **_STORABLE_NUMBERS))
    except (Refusal, RecursionError):
        raise ValueError("not be nested so deeply, or hold NaN or Infinity") from None


def _storable(value: Any) -> Any:
    if any(islice(_levels(value), MAX_DEPTH, None)):
        raise invalid_request(f"The body is nested more than {MAX_DEPTH} levels deep.")
    return storable_json(value)


def _finite(literal: str) -> float:
    number = float(literal)
    if not math.isfinite(number):
        raise invalid_request("The body holds NaN, Infinity or a number beyond 1.8e308.")
    return number


def _integer(literal: str) -> int:
    _finite(literal)
    return int(literal)


_STORABLE_NUMBERS = {"parse_constant": _finite, "parse_float": _finite, "parse_int": _integer}


def _levels(value: Any) -> Iterator[list[Any]]:
    """The lists and objects at each depth, from the value itself down."""
    level = [value] if isinstance(value, dict | list) else []
    while level:
        yield level
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
