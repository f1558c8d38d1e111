"""What a test can tell the fake provider to do. A plain `str` is a piece of content."""

import json
import threading
from dataclasses import KW_ONLY, dataclass


class Gate:
    """Holds the response until `open()`. `reached` is set once all before it has been sent."""

    def __init__(self):
        self.reached = threading.Event()
        self.opened = threading.Event()

    def open(self):
        self.opened.set()


@dataclass(frozen=True)
class Reasoning:
    """Native reasoning. If a call follows, the provider wants the reasoning back beside that call."""

    text: str


@dataclass(frozen=True)
class Commentary:
    """A commentary-phase message. Chat Completions has no phases, so there it is plain content."""

    text: str


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict | str = "{}"


@dataclass(frozen=True)
class Tokens:
    """The usage to report when the response ends, well or badly."""

    input: int
    output: int


@dataclass(frozen=True)
class Finish:
    """End with a Chat Completions finish reason, such as `length`, or its Responses equivalent."""

    reason: str


@dataclass(frozen=True)
class Cut:
    """End the body cleanly, with no finish reason."""


@dataclass(frozen=True)
class Drop:
    """Reset the connection."""


@dataclass(frozen=True)
class StreamError:
    """Report a server failure inside a 200 response."""

    message: str


@dataclass(frozen=True)
class HttpError:
    """Refuse the request. Only gates may come before it."""

    status: int
    message: str
    retry_after: float | str | None = None
    code: str | None = None


@dataclass(frozen=True)
class Raw:
    """Exact body bytes. Follow them with `Cut()` to leave out the usual ending."""

    data: bytes
    _: KW_ONLY
    status: int = 200
    headers: dict | None = None


def running_count(input, output):
    """A Chat Completions chunk with the usage so far, as vLLM can send it while it streams."""
    usage = {"prompt_tokens": input, "completion_tokens": output}
    return Raw(f"data: {json.dumps({'choices': [], 'usage': usage})}\n\n".encode())
