"""All that a campaign saw, as plain data. The checks read nothing else. Times are `time.monotonic()`."""

import base64
import json
import re
import zlib
from dataclasses import dataclass, field

PRIVATE = "PRIVATE-MARKER"
"""In instructions, reasoning, commentary, tool arguments, tool results and provider errors."""
FILE_MARKER = "BYTES-OF-A-FILE"
FILE_FORMS = [FILE_MARKER, base64.b64encode(FILE_MARKER.encode()).decode(), FILE_MARKER.encode().hex()]
TURN = r"turn-\d+"
"""A message's whole text, and the start of each answer to it."""
CODE = "```py\nif a < b: print({a})\n```"
FOR_STAFF = "FOR-STAFF-ALONE"
"""The reason for each handover."""
TOKEN = r"(?:access|refresh)-[0-9a-f]{16}"
HANDOVER_SECONDS = 30


def turns_in(body):
    """The last is the question that a model request answers. Earlier ones are in its history."""
    # An edit leaves the record of a call with side effects, and its arguments name their turn.
    words = re.sub(r"you called refund with \{.*?\}", "", json.dumps(body.get("messages") or body["input"]))
    return re.findall(TURN, words)


def number_of(turn):
    return int(turn.rpartition("-")[2])


def digest(body):
    """The checksum that the ledger keeps."""
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())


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
class Upload:
    id: str
    sent: str
    read_back: str | None = None
    """Both are digests."""


@dataclass
class Said:
    """A message that an app or its staff sent, and that was accepted."""

    id: str
    role: str = "user"
    webhook: str = ""
    """The type of the one that it must cause."""


@dataclass
class Answer:
    """To an input."""

    turn: str
    value: object
    stands: bool
    """The server said that it does."""


@dataclass
class Chat:
    key: str
    app: str
    actor: str = "owner"
    waits_for: str = ""
    streams_code: bool = False
    accepted: dict = field(default_factory=dict)
    """Every run id that a 202 named, by message id."""
    readers: list = field(default_factory=list)
    """Each is a list of visits."""
    fate: str = ""
    """`revoked` or `erased`."""
    last_snapshot: dict | None = None
    shown_to_outsider: dict | None = None
    removed: dict = field(default_factory=dict)
    """For each turn that was edited away, the turn that did it."""
    interrupted: set = field(default_factory=set)
    """The turns that may have been unfinished when a message asked to interrupt."""
    left_running: dict = field(default_factory=dict)
    """For each such message, the other runs that were unfinished once it was accepted."""
    uploads: dict = field(default_factory=dict)
    decisions: dict = field(default_factory=dict)
    """Whether the unsafe tool was allowed, by turn, where the server took the decision."""
    answers: dict = field(default_factory=dict)
    """Lists of `Answer`, by input."""
    said: list = field(default_factory=list)
    """In order, without what edits removed."""
    stored: list = field(default_factory=list)
    """The id and the text of each such message that Postgres holds at the end."""
    held: set = field(default_factory=set)
    """The turns that a pause kept from the agent."""
    run_in_a_pause: list = field(default_factory=list)
    """The turns that got a run, though a pause had been acknowledged."""
    pauses: int = 0
    summary_attempts: int = 0

    has_webhook = True

    @property
    def kept(self):
        return [turn for turn in self.accepted if turn not in self.removed]


@dataclass
class ChatCall:
    """One that puts a new message or draft on a platform."""

    turn: str
    at: float
    is_preview: bool


@dataclass
class BotChat:
    """A person's chat with a bot."""

    platform: str
    accepted: dict = field(default_factory=dict)
    """As a `Chat`'s, but a platform is told no run ids."""
    shown: list = field(default_factory=list)
    """Its messages at the end."""
    calls: list = field(default_factory=list)
    all_sent: str = ""
    violations: list = field(default_factory=list)

    fate, interrupted, has_webhook = "", (), False

    @property
    def kept(self):
        return list(self.accepted)


@dataclass
class ModelRequest:
    turn: str
    digest: int
    started_at: float
    answer: str = ""
    """All the public text that it would send."""
    disturbed: bool = False
    """A fault made the provider misbehave, or hold it open."""
    ended_at: float | None = None
    hung_up: bool = False
    model: str = ""
    recalls: frozenset = frozenset()
    """The earlier turns of which it shows any text."""
    remark: str = ""
    """What it would say before its calls, where that may be shown."""
    heard: frozenset = frozenset()
    """What it shows of the page's answers in this turn."""
    tools_of: frozenset = frozenset()
    """The people whose own tools it offers."""
    has_a_token: bool = False


@dataclass
class Loss:
    """Access was taken from a chat's readers, or from those who sign with `secret`."""

    key: str
    head: int
    """The feed's sequence, read once the loss was acknowledged."""
    secret: str | None = None


@dataclass
class Handover:
    """Of a worker that was cut off."""

    seconds: float = 0
    """When it was last seen with a step."""
    taken: set = field(default_factory=set)
    """The runs whose steps it took after it could have noticed."""


@dataclass
class Fault:
    name: str
    started_at: float
    ended_at: float = float("inf")
    struck_at: float | None = None
    """When it took effect, after whatever it had to wait for. None if it found nothing to strike."""
    turn: str | None = None
    caught: dict = field(default_factory=dict)
    """The platform of each turn whose call was being held."""
    handover: Handover | None = None

    def covers(self, moment):
        return self.struck_at < moment < self.ended_at


@dataclass
class StoredRun:
    id: str
    status: str
    error: str = ""
    replies: list = field(default_factory=list)
    attempts: list = field(default_factory=list)
    """The digests of the requests in its ledger."""
    rebuilt: bool = True
    """Its digests are of requests that were built again from the ledger, and not those that the ledger keeps."""
    most_tries: int = 1
    """At any one inference, of those that count."""
    lost_a_call: bool = False
    """A tool's outcome is unknown."""


@dataclass
class Usage:
    slots: int
    tasks: int
    descriptors: int
    megabytes: int


@dataclass
class Record:
    chats: list = field(default_factory=list)
    bot_chats: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    summaries: list = field(default_factory=list)
    """The last turn that each request for one was to cover."""
    faults: list = field(default_factory=list)
    attachment_ids: dict = field(default_factory=dict)
    """By the base64 of each file that was uploaded."""
    losses: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    """Responses that no fault excuses, and waits that ran out."""
    stuck: set = field(default_factory=set)
    """The turns for which a fault gave up waiting."""

    # Gathered at the end.
    runs: dict = field(default_factory=dict)
    """Lists of `StoredRun`, by turn."""
    drafts_left: int = 0
    unsafe_calls: list = field(default_factory=list)
    """The turn of each call that reached the tool that must not be repeated."""
    acted_as: list = field(default_factory=list)
    """The turn of each call that carried a person's token, and whose that was."""
    webhooks: list = field(default_factory=list)
    logs: str = ""
    histories: list = field(default_factory=list)
    workflow_count: int = 0
    tables_with_files: list = field(default_factory=list)
    exits: list = field(default_factory=list)
    usage_before: dict = field(default_factory=dict)
    usage_after: dict = field(default_factory=dict)
    open_transactions: int = 0
    backfill_complaint: str = ""

    @property
    def turn_count(self):
        return sum(len(chat.accepted) for chat in (*self.chats, *self.bot_chats))

    def struck(self, *names):
        return [fault for fault in self.faults if fault.name in names and fault.struck_at]

    def kept_turns(self):
        """Each with its chat and its runs. Those that were erased or edited away left nothing to check."""
        for chat in (*self.chats, *self.bot_chats):
            if chat.fate != "erased":
                for turn in chat.kept:
                    yield chat, turn, self.runs.get(turn, [])

    def repeated_during(self, faults):
        """The turns of the undisturbed requests that ended and were made again during one of them."""
        previous = {}
        for request in self.requests:
            same = previous.get((request.turn, request.digest))
            during = [fault for fault in faults if same and fault.covers(request.started_at)]
            if any(fault.covers(same.ended_at or 0) for fault in during) and not same.disturbed:
                yield request.turn
            previous[request.turn, request.digest] = request

    def outlets(self):
        """Every place that must hold nothing private, with its text."""
        yield from (("a webhook", repr(payload)) for payload in self.webhooks)
        yield "a log", self.logs
        yield from (("Temporal's history", history) for history in self.histories)
        for chat in self.chats:
            yield f"a reader of {chat.key}", repr((chat.readers, chat.last_snapshot))
        yield from ((chat.platform, chat.all_sent) for chat in self.bot_chats)
