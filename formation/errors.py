"""The one shape in which every HTTP route says no."""

from collections.abc import Mapping
from typing import Any


class Refusal(Exception):
    def __init__(
        self, status: int, code: str, message: str, *, retry_after: int | None = None, allow: str = ""
    ) -> None:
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
    """Flatten a serializer's errors into one message that names each field."""
    return invalid_request(" ".join(_sentences(errors, path=())))


def _sentences(errors: Any, path: tuple[str, ...]) -> list[str]:
    if isinstance(errors, Mapping):
        return [
            sentence
            for field, nested in errors.items()
            for sentence in _sentences(
                nested, path if field in ("non_field_errors", "__all__") else (*path, str(field))
            )
        ]
    if isinstance(errors, list):
        return [sentence for nested in errors for sentence in _sentences(nested, path)]
    return [f"{'.'.join(path)}: {errors}" if path else str(errors)]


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
