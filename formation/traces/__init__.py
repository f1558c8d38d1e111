"""Each run is one trace. Its ids follow from the ids of rows, so every process names the same spans unprompted.

A span is recorded whole, once its work is over. Only the `sdk` module needs the OpenTelemetry SDK, and it is
imported only when traces are on.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from hashlib import blake2b
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any
from uuid import UUID

if TYPE_CHECKING:
    from formation.traces.sdk import Exporter

_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-((?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})(-.*)?"
)
_PACKAGES = ("opentelemetry-sdk", "opentelemetry-exporter-otlp-proto-http")


@dataclass(frozen=True, kw_only=True)
class Span:
    """Nothing in it may be a user's or a model's text, or name a person."""

    key: object
    """What it stands for, such as a row's id."""
    name: str
    start: datetime
    end: datetime
    attributes: dict[str, Any]
    """Those that are None or empty are left out."""
    error_type: str = ""
    is_request: bool = False


@dataclass(frozen=True)
class RunTrace:
    """The run's span has the run's id for its key, and is the parent of all others."""

    run_id: UUID
    sender: str
    """The `traceparent` that came with the message, if any."""

    @property
    def trace_id(self) -> int:
        return int(self.sender.split("-")[1], 16) if self.sender else _hashed(self.run_id, size=16)

    def span_id(self, key: object) -> int:
        return _hashed(key, size=8)

    @property
    def is_recorded(self) -> bool:
        return bool((sdk := exporter()) and sdk.samples(self))

    def headers(self, key: object) -> dict[str, str]:
        """With these, the far side continues the trace under the span that has this key."""
        if not exporter():
            return {}
        return {"traceparent": f"00-{self.trace_id:032x}-{self.span_id(key):016x}-{self.is_recorded:02x}"}

    def record(self, spans: Iterable[Span]) -> None:
        """Returns at once: a thread sends them."""
        if (sdk := exporter()) and self.is_recorded:
            for span in spans:
                sdk.record(self, span)


def _hashed(key: object, *, size: int) -> int:
    """A sampler takes an id's bits to be uniform, and a UUID's are not."""
    return int.from_bytes(blake2b(str(key).encode(), digest_size=size).digest())


def traceparent_to_keep(header: str | None) -> str:
    """Empty for one that is not valid, as W3C Trace Context has a receiver ignore it."""
    valid = exporter() and _TRACEPARENT.fullmatch(header or "")
    return f"00-{valid[1]}" if valid else ""


@cache
def exporter() -> "Exporter | None":
    if not is_asked_for() or obstacle():
        return None
    from formation.traces.sdk import Exporter

    return Exporter()


def is_asked_for() -> bool:
    is_off = _variable("OTEL_SDK_DISABLED") == "true" or _variable("OTEL_TRACES_EXPORTER") == "none"
    return bool(_option("ENDPOINT")) and not is_off


def obstacle() -> str:
    """What an operator must do before traces can be sent."""
    try:
        for package in _PACKAGES:
            version(package)
    except PackageNotFoundError:
        return "Install Formation with its traces extra. In a checkout: pip install '.[traces]'"
    if _option("PROTOCOL") not in ("", "http/protobuf"):
        return "Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and use the collector's HTTP port, usually 4318."
    if not _option("ENDPOINT").startswith(("http://", "https://")):
        return "Begin the endpoint with http:// or https://."
    return ""


def _option(name: str) -> str:
    return _variable(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or _variable(f"OTEL_EXPORTER_OTLP_{name}")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip().lower()
