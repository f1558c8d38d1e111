"""The load generator: a provider that stamps each token as it writes it, and readers that stamp each read.

Both live in one process, so they share a clock. They share the cores with what they measure too, so while tokens
flow they only write prepared bytes and keep what they read. Parsing and checking come afterwards.
"""

import asyncio
import re
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any
from uuid import uuid4

from apps.devstack.services import HOST
from benchmarks.wires import CHAT, HEAD, RESPONSES, Wire

TOKEN_SECONDS = 0.02
# Answers take turns across a token's interval, as independent ones would.
PHASES = 20
LAST_WORD = " finis"
PATIENCE = 120
_WIRES: tuple[Wire, ...] = (CHAT, RESPONSES)

ToolCall = tuple[str, dict[str, Any]]
"""A tool's name, and its arguments."""
Piece = tuple[str, float]
"""Some text, and when it was read."""


class Failed(Exception):
    """A measurement is void: a token was lost, repeated or reordered, or a request was refused."""


class Script:
    """The tokens of an answer. Each is different, so that none can stand in for another."""

    def __init__(self, tokens: int, width: int = 0) -> None:
        self.words = [f" w{number}".ljust(width, "x") for number in range(tokens - 1)] + [LAST_WORD]
        # A server may trim a finished reply.
        self.words[0] = self.words[0].lstrip()
        self.events = {wire: wire.tokens(self.words) for wire in _WIRES}
        self.endings = {wire: wire.ending(self.words) for wire in _WIRES}


# As long as one may be.
SUMMARY = Script(100, width=80)


class Answer:
    """One request that the provider expects. It stays silent until it is played.

    Requests before it are answered after `delay`, each with the next of `calls`, if the request offers that tool.
    """

    def __init__(self, script: Script, calls: Sequence[ToolCall], delay: float) -> None:
        self.script = script
        self.calls = list(calls)
        self.delay = delay
        self.wire: Wire = CHAT
        self.after_prompt = b""
        self.request_bytes = 0
        self.prompt = f"prompt-{uuid4().hex}"
        self.requested: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self.written_at: list[float] = []
        self.transport: Any = None

    def write_token(self) -> None:
        event = self.script.events[self.wire][len(self.written_at)]
        self.written_at.append(time.monotonic())
        self.transport.write(event)

    def finish(self) -> None:
        rest = self.script.events[self.wire][len(self.written_at) :]
        self.written_at += [time.monotonic()] * len(rest)
        self.transport.write(b"".join(rest) + self.script.endings[self.wire])

    def play_alone(self) -> None:
        """The first token now, and the others on a schedule that no slow reader holds back."""
        self.write_token()
        if len(self.written_at) == len(self.script.words):
            self.finish()
        else:
            due = self.written_at[0] + len(self.written_at) * TOKEN_SECONDS
            asyncio.get_running_loop().call_later(due - time.monotonic(), self.play_alone)

    def read_times(self, pieces: Sequence[Piece]) -> list[float] | None:
        """When each token was read, or None if the pieces are not this answer's text."""
        if "".join(text for text, _ in pieces) != "".join(self.script.words):
            return None
        piece_ends = list(accumulate(len(text) for text, _ in pieces))
        word_ends = accumulate(map(len, self.script.words))
        return [pieces[bisect_right(piece_ends, end - 1)][1] for end in word_ends]


def after(seconds: float, action: Callable[..., None], *arguments: Any) -> None:
    if seconds:
        asyncio.get_running_loop().call_later(seconds, action, *arguments)
    else:
        action(*arguments)


async def play(answers: Sequence[Answer]) -> None:
    started = time.monotonic()
    phases = [answers[phase::PHASES] for phase in range(min(PHASES, len(answers)))]
    for number in range(len(answers[0].script.words)):
        for phase, group in enumerate(phases):
            await asyncio.sleep(started + (number + phase / PHASES) * TOKEN_SECONDS - time.monotonic())
            for answer in group:
                answer.write_token()


class Provider:
    """Speaks Chat Completions and Responses over HTTP on loopback."""

    def __init__(self) -> None:
        self.expected: dict[str, Answer] = {}

    async def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: _Request(self.expected), HOST, 0, backlog=1024)
        self.url = f"http://{HOST}:{self._server.sockets[0].getsockname()[1]}/v1"

    def expect(self, script: Script, calls: Sequence[ToolCall] = (), delay: float = 0) -> Answer:
        answer = Answer(script, calls, delay)
        self.expected[answer.prompt] = answer
        return answer


class _Request(asyncio.Protocol):
    def __init__(self, expected: dict[str, Answer]) -> None:
        self._expected = expected
        self._unread = bytearray()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._unread += data
        head = self._unread[: max(self._unread.find(b"\r\n\r\n"), 0)]
        length = re.search(rb"content-length: *(\d+)", head, re.IGNORECASE)
        if head.startswith(b"GET ") and self._unread.endswith(b"\r\n\r\n"):
            # Formation asks once whether this is Ollama.
            self._unread.clear()
            self._transport.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        elif length and len(self._unread) == len(head) + 4 + int(length[1]):
            body = bytes(self._unread[len(head) + 4 :])
            self._unread.clear()
            if rb"\n\nSummarise " in body:
                self._transport.write(HEAD + b"".join(SUMMARY.events[CHAT]) + SUMMARY.endings[CHAT])
                return
            prompt = re.findall(rb"prompt-\w{32}", body)[-1]
            answer = self._expected[prompt.decode()]
            answer.wire = RESPONSES if head.startswith(b"POST /v1/responses") else CHAT
            if answer.calls and answer.calls[0][0].encode() in body:
                call = HEAD + answer.wire.tool_call(*answer.calls.pop(0))
                after(answer.delay, self._transport.write, call)
                return
            del self._expected[answer.prompt]
            answer.after_prompt = body.rpartition(prompt)[2]
            answer.request_bytes = len(body)
            answer.transport = self._transport
            answer.requested.set_result(time.monotonic())
            self._transport.write(HEAD)


class Watcher(asyncio.Protocol):
    """One SSE response."""

    def __init__(self, request: bytes) -> None:
        self._request = request
        self._reads: list[bytes] = [b""]
        self._read_at: list[float] = [0]
        self._wanted = b"\r\n\r\n"
        self._found: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self.closed = False

    @classmethod
    async def connect(cls, port: int, request: bytes = b"") -> "Watcher":
        watcher = cls(request)
        await asyncio.get_running_loop().create_connection(lambda: watcher, HOST, port)
        return watcher

    @classmethod
    async def open(cls, port: int, request: bytes) -> "Watcher":
        watcher = await cls.connect(port, request)
        await watcher._found
        if not watcher._reads[1].startswith(b"HTTP/1.1 200"):
            raise Failed(f"A subscription was refused: {watcher._reads[1]!r}")
        return watcher

    def followed_by(self, request: bytes) -> "Watcher":
        """Make another request on this connection, once this response has ended."""
        watcher = Watcher(request)
        self._transport.set_protocol(watcher)
        watcher.connection_made(self._transport)
        return watcher

    def sees(self, wanted: str) -> asyncio.Future[float]:
        """When these characters next arrive."""
        self._wanted, self._found = wanted.encode(), asyncio.get_running_loop().create_future()
        return self._found

    def close(self) -> None:
        self._found.cancel()
        self._transport.close()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        transport.write(self._request)

    def data_received(self, data: bytes) -> None:
        self._read_at.append(time.monotonic())
        if self._wanted in self._reads[-1][1 - len(self._wanted) :] + data and not self._found.done():
            self._found.set_result(self._read_at[-1])
        self._reads.append(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.closed = True
        if not self._found.done():
            self._found.set_exception(Failed("A subscription ended early."))

    def latencies(self, answer: Answer, text_of: Callable[[str, str], str]) -> list[float]:
        """Each token's seconds from write to read. `text_of` takes a frame's event name and data."""
        read = answer.read_times([(text_of(name, data), read_at) for name, data, read_at in self.frames()])
        if not read:
            raise Failed("A reader's text is not the provider's.")
        return [read_at - written_at for read_at, written_at in zip(read, answer.written_at, strict=True)]

    def frames(self) -> Iterator[tuple[str, str, float]]:
        """Each frame's event name, its data, and when it was read."""
        raw, read_ends = b"".join(self._reads), list(accumulate(map(len, self._reads)))
        unread, position = "", raw.index(b"\r\n\r\n") + 4
        while (line_end := raw.find(b"\r\n", position)) > 0:
            start = line_end + 2
            end = min(start + int(raw[position:line_end], 16), len(raw))
            *frames, unread = (unread + raw[start:end].decode()).split("\n\n")
            for frame in frames:
                fields = dict(line.split(":", 1) for line in frame.splitlines() if line)
                read_at = self._read_at[bisect_right(read_ends, end - 1)]
                yield fields.get("event", "").strip(), fields.get("data", ""), read_at
            position = end + 2


def http_request(method: str, path: str, headers: dict[str, str], body: bytes = b"") -> bytes:
    every = {"Host": HOST, "Content-Length": str(len(body)), **headers}
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in every.items()), "", ""]
    return "\r\n".join(lines).encode() + body
