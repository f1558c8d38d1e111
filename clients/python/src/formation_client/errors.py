import time
from email.utils import parsedate_to_datetime

import httpx2


class FormationError(Exception):
    """A refusal, or another outcome that a caller should plan for.

    `code` is stable and the message is for people. `status` is the HTTP status that stands for it, and
    `retry_after` the seconds that the server asked us to wait. A failed run may have a `reason`.
    """

    def __init__(
        self,
        code: str,
        message: str,
        status: int,
        retry_after: float | None = None,
        reason: str | None = None,
    ) -> None:
        super().__init__(code, message, status, retry_after)
        self.code = code
        self.message = message
        self.status = status
        self.retry_after = retry_after
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.code != "unexpected_response" and (self.status >= 500 or self.status in (408, 429))


def unreachable() -> FormationError:
    return FormationError("unavailable", "The server cannot be reached, or went silent.", 503)


def unauthenticated() -> FormationError:
    return FormationError("unauthenticated", "Log in first.", 401)


def not_allowed(name: str) -> FormationError:
    return FormationError("not_allowed", f'The app must add "{name}" to its proxy\'s allow list.', 403)


def invalid(message: str) -> FormationError:
    return FormationError("invalid_request", message, 400)


def body_too_large(limit: int) -> FormationError:
    return FormationError("too_large", f"The body is over {limit} bytes.", 413)


def refusal(response: httpx2.Response) -> FormationError:
    status = response.status_code
    retry_after = _seconds(response.headers.get("retry-after", ""))
    try:
        error = response.json()["error"]
        return FormationError(error["code"], error["message"], status, retry_after)
    except (ValueError, LookupError, TypeError):  # A gateway or some other site answered.
        if status >= 400:
            return FormationError("http_error", f"The server answered {status}.", status, retry_after)
        return FormationError(
            "unexpected_response", "Got a redirect or a page, not Formation. Check the URL.", 502
        )


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return None
