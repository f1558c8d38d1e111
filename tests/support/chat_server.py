"""What the fakes of Slack, Telegram and Teams share: a loopback server, a record of calls, and faults.

One server holds any number of installations, which it tells apart by their credentials.

    slack.on("chat.appendStream", Hangup(applied=True))     # the next append works, and its answer is lost
    slack.on("chat.postMessage", None, Throttle(1))         # the second post gets 429
"""

import json
import math
import select
import socket
import struct
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from django.db.models.functions import Now

from apps.conversations.models import UNFINISHED, Run
from apps.delivery.models import Delivery
from tests.support.waiting import eventually

PREVIEW_INTERVAL = 0.2
POLL_SECONDS = 0.02

_client = httpx2.Client(timeout=30, limits=httpx2.Limits(max_keepalive_connections=0))
post = _client.post


@dataclass(frozen=True)
class Refuse:
    """Do nothing, and answer with the platform's error of that name."""

    error: str
    status: int = 400


@dataclass(frozen=True)
class Throttle:
    seconds: int


@dataclass(frozen=True)
class Hangup:
    """Reset the connection, after or without doing what was asked."""

    applied: bool


@dataclass(frozen=True)
class BadGateway:
    applied: bool


@dataclass(frozen=True)
class Hold:
    """Wait for `opened`, after or before doing what was asked. If the client goes away first, stop there."""

    applied: bool
    reached: threading.Event = field(default_factory=threading.Event)
    opened: threading.Event = field(default_factory=threading.Event)


class Endless:
    """A file of no declared length, far over any limit."""

    MOST = 100 * 2**20
    sent = 0


class Reply(Exception):
    """An HTTP response. Raising one ends the request."""

    def __init__(self, body, status=200, headers=None):
        self.body, self.status, self.headers = body, status, headers or {}


@dataclass(frozen=True)
class Received:
    method: str
    arguments: dict
    at: float


class Installation:
    """One bot on a platform. A subclass gives `apply`, `refusal`, `throttling`, `quota` and `visible`."""

    rates = {}
    """For each method, the burst that the platform tolerates and the calls a second that it then allows."""

    def __init__(self):
        self.connector = self.web_url = None
        self.calls = []
        self.files = {}
        """By id: the bytes, or the `Reply` that a download gets."""
        self.whispers = []
        """What was shown to one person alone."""
        self.violations = []
        """What a careful client never does. Tests end by checking that there is none."""
        self.lock = threading.RLock()
        self._faults = defaultdict(deque)
        self._paused_until = {}
        self._allowances = {}

    def on(self, method, *faults):
        """Queue a fault for each of the method's next calls. None lets one pass."""
        self._faults[method].extend(faults)

    def keep(self, content):
        name = f"F{len(self.files)}{id(self)}"
        self.files[name] = content
        return name

    def sent(self, method):
        return [call.arguments for call in self.calls if call.method == method]

    def methods(self):
        return [call.method for call in self.calls]

    @property
    def runs(self):
        return Run.objects.filter(conversation__connector=self.connector).order_by("created_at")

    @property
    def deliveries(self):
        return Delivery.objects.filter(conversation__connector=self.connector)

    def settled(self, runs=1):
        """Wait until that many runs have ended and nothing is left to send. Return what a person sees."""
        eventually(lambda: self.runs.exclude(status__in=UNFINISHED).count() >= runs)
        eventually(self._all_is_sent)
        return self.visible()

    def _all_is_sent(self):
        """Skip the back-off after a failure, but no wait that a platform asked for or that its history needs."""
        pending = self.deliveries.filter(status="pending")
        pending.filter(due_at__gt=Now()).exclude(error__regex="a pause|may still appear").update(due_at=Now())
        return not pending.exists()

    def serve(self, exchange, method, arguments):
        quota = self.quota(method, arguments)
        with self.lock:
            self.calls.append(Received(method, arguments, time.monotonic()))
            if (pause := self._paused_until.get(quota, 0) - time.monotonic()) > 0:
                self.violations.append(f"{method} was called during a pause")
                return self.throttling(math.ceil(pause))
            fault = self._faults[method].popleft() if self._faults[method] else self._spend(method)
        match fault:
            case Refuse():
                return self.refusal(fault.error, fault.status)
            case Throttle(seconds):
                self._paused_until[quota] = time.monotonic() + seconds
                return self.throttling(seconds)
        reply = self._apply(method, arguments) if fault is None or fault.applied else None
        match fault:
            case Hangup():
                exchange.reset()
            case BadGateway():
                return Reply("<html>Bad Gateway</html>", 502)
            case Hold():
                exchange.wait_at(fault)
        return reply or self._apply(method, arguments)

    def _spend(self, method):
        burst, rate = self.rates.get(method, (math.inf, 0))
        left, since = self._allowances.get(method, (burst, 0))
        left = min(burst, left + (time.monotonic() - since) * rate)
        if left < 1:
            return Throttle(math.ceil((1 - left) / rate))
        self._allowances[method] = (left - 1, time.monotonic())
        return None

    def _apply(self, method, arguments):
        with self.lock:
            if method == "download":
                content = self.files.get(arguments["id"], Reply("", 404))
                return content if isinstance(content, Reply) else Reply(content)
            try:
                return self.apply(method, arguments)
            except Reply as reply:
                return reply


class Platform:
    """A subclass gives `route(exchange)`, which returns a `Reply`."""

    def __init__(self):
        self.installations = {}
        self.server = _Server(("127.0.0.1", 0), _Exchange)
        self.server.platform = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Exchange(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        self.body = self.rfile.read(length)
        if len(self.body) < length:
            raise ConnectionAbortedError
        reply = self.server.platform.route(self)
        if isinstance(reply.body, Endless):
            self._pour(reply.body)
            return
        body = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = do_POST

    def _pour(self, file):
        self.send_response(200)
        self.end_headers()
        while file.sent < file.MOST:
            self.wfile.write(b"x" * 2**16)
            file.sent += 2**16

    def wait_at(self, hold):
        hold.reached.set()
        hang_up = select.poll()
        hang_up.register(self.connection, select.POLLIN)
        while not hold.opened.wait(POLL_SECONDS):
            if hang_up.poll(0):
                raise ConnectionAbortedError

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()
        raise ConnectionAbortedError
