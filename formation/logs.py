"""Log lines that carry the ids of the work in hand, and none of its text."""

import json
import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from django.core.exceptions import ImproperlyConfigured

from formation.encryption import MissingKey

_ids: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("log_ids", default=())


@contextmanager
def log_ids(**ids: object) -> Iterator[None]:
    """Add ids, such as `run_id`, to every line that is logged inside the block."""
    token = _ids.set((*_ids.get(), *((name, str(value)) for name, value in ids.items())))
    try:
        yield
    finally:
        _ids.reset(token)


def _describe(error: BaseException) -> str:
    """Types and stacks, with causes. Messages often quote data, so they are left out."""
    lines: list[str] = []
    seen: list[BaseException] = []
    pending = [error]
    while pending:
        current = pending.pop()
        if any(current is earlier for earlier in seen):
            continue
        seen.append(current)
        title = f"{type(current).__module__}.{type(current).__qualname__}"
        if isinstance(current, (ImproperlyConfigured, MissingKey)):
            title += f": {current}"
        elif sqlstate := getattr(current, "sqlstate", None):
            title += f" (SQLSTATE {sqlstate})"
        lines += [f"{title}\n", *traceback.format_tb(current.__traceback__)]
        pending += [cause] if (cause := current.__cause__ or current.__context__) else []
        pending += current.exceptions if isinstance(current, BaseExceptionGroup) else []
    return "".join(lines).rstrip()


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        fields = {"level": record.levelname, "logger": record.name, "message": _message(record)}
        ids = dict(_ids.get())
        error = record.exc_info[1] if record.exc_info else None
        if self.as_json:
            failure = {"exception": _describe(error)} if error else {}
            return json.dumps({"time": time.isoformat(timespec="milliseconds"), **fields, **ids, **failure})
        words = [f"{time:%H:%M:%S}", *fields.values(), *(f"{name}={value}" for name, value in ids.items())]
        line = " ".join(words).replace("\r", "\\r").replace("\n", "\\n")
        return f"{line}\n{_describe(error)}" if error else line


def _message(record: logging.LogRecord) -> str:
    # asyncio and Daphne put the exception's own message into theirs.
    if record.exc_info and record.name.startswith(("asyncio", "daphne")):
        return "Unhandled exception"
    return record.getMessage()
