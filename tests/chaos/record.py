"""All that a campaign saw, as plain data. The checks read nothing else. Times are `time.monotonic()`."""

import hashlib
import json
import re
from dataclasses import dataclass, field

PRIVATE = "PRIVATE-MARKER"
"""In instructions, reasoning, commentary, tool arguments, tool results and provider errors."""


def turn_in(body):
    """The question that a model request answers. Earlier ones are in its history."""
    return re.findall(r"turn-\d+", json.dumps(body.get("messages") or body["input"]))[-1]


def digest(body):
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()


@dataclass
class Visit:
    """A snapshot, or one subscription, as a reader received it."""

    secret: str
    snapshot: dict | None = None
    events: list = field(default_factory=list)
    ending: str = ""
    """Of a subscription: `closed` by the server, `broken`, or `left` by the reader."""
    ended_at: float = 0


@dataclass
class Chat:
    key: str
    app: str
    accepted: dict = field(default_factory=dict)
    """Every run id that a 202 named, by message id."""
    readers: list = field(default_factory=list)
    """Each is a list of visits."""
    fate: str = ""
    """`revoked` or `erased`."""
    last_snapshot: dict | None = None
    shown_to_outsider: dict | None = None


@dataclass
class ModelRequest:
    turn: str
    digest: str
    started_at: float
    answer: str = ""
    """All the public text that it would send."""
    disturbed: bool = False
    """A fault made the provider misbehave, or hold it open."""
    ended_at: float | None = None
    hung_up: bool = False


@dataclass
class Loss:
    """Access was taken from a chat's readers, or from those who sign with `secret`."""

    key: str
    head: int
    """The feed's sequence, read once the loss was acknowledged."""
    secret: str | None = None


@dataclass
class Fault:
    name: str
    started_at: float
    ended_at: float = float("inf")
    struck_at: float | None = None
    """When it took effect, after whatever it had to wait for. None if it found nothing to strike."""
    turn: str | None = None


@dataclass
class StoredRun:
    id: str
    status: str
    error: str = ""
    replies: list = field(default_factory=list)
    attempts: list = field(default_factory=list)
    """The digests of the requests in its ledger."""
    most_tries: int = 1
    """At any one inference."""


@dataclass
class Usage:
    slots: int
    tasks: int
    descriptors: int
    megabytes: int


@dataclass
class Record:
    chats: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    losses: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    """Responses that no fault excuses, and waits that ran out."""

    # Gathered at the end.
    runs: dict = field(default_factory=dict)
    """Lists of `StoredRun`, by message id."""
    drafts_left: int = 0
    unsafe_calls: list = field(default_factory=list)
    """The turn of each call that reached the tool that must not be repeated."""
    webhooks: list = field(default_factory=list)
    logs: str = ""
    histories: str = ""
    usage_before: dict = field(default_factory=dict)
    usage_after: dict = field(default_factory=dict)
    open_transactions: int = 0
    backfill_complaint: str = ""
