"""The one shape in which every HTTP route says no."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

_MESSAGE_CHARACTERS = 1000
_FAULTS_NAMED = 10


class Refusal(Exception):
    def __init__(
        self, status: int, code: str, message: str, *, retry_after: int | None = None, allow: str = ""
    ) -> None:
        # A message may quote what was sent. Its ends say where, and what is wrong.
        if len(message) > _MESSAGE_CHARACTERS:
            message = f"{message[: _MESSAGE_CHARACTERS - 203]}...{message[-200:]}"
        super().__init__(message)
        self.status = status
        self.code = code
        self.message = message
        offered = {"Retry-After": retry_after, "Allow": allow}
        self.headers = {name: str(value) for name, value in offered.items() if value}

    @property
    def body(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message}}


def invalid_request(message: str) -> Refusal:
    return Refusal(400, "invalid_request", message)


def invalid_fields(errors: Any) -> Refusal:
    """Flatten a serializer's first errors into one message that names their fields."""
    return invalid_request(" ".join(islice(_sentences(errors, path=()), _FAULTS_NAMED)))


def _sentences(errors: Any, path: tuple[str, ...]) -> Iterator[str]:
    if isinstance(errors, Mapping):
        for field, nested in errors.items():
            yield from _sentences(
                nested, path if field in ("non_field_errors", "__all__") else (*path, str(field))
            )
    elif isinstance(errors, list):
        for nested in errors:
            yield from _sentences(nested, path)
    else:
        yield f"{'.'.join(path)}: {errors}" if path else str(errors)


def too_large() -> Refusal:
    return Refusal(413, "too_large", "The request body is over 1 MiB.")


def file_too_large() -> Refusal:
    return Refusal(413, "too_large", "The file is over 10 MiB.")


def request_timeout(seconds: float) -> Refusal:
    return Refusal(408, "request_timeout", f"The request did not arrive whole within {seconds} seconds.")


def unavailable() -> Refusal:
    return Refusal(503, "unavailable", "The database is unavailable. Try again shortly.", retry_after=1)


def internal_error() -> Refusal:
    """Says nothing of the cause, whose message may quote private text."""
    return Refusal(500, "internal", "The request failed. The server's log says where.")
