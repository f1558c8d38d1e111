"""Apps and their readers, which retry as the protocol tells them to and record all they see."""

import json
import random
import socket
import time
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

from tests.chaos.record import Visit
from tests.support.feed import FINISHED, sign

# Longer than any chain of faults on a slow machine. Only a failing campaign reaches it.
PATIENCE = 150
BROKEN = (OSError, HTTPException)


class GaveUp(Exception):
    pass


def wait_for(condition, what, *, seconds=PATIENCE, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise GaveUp(f"Waited {seconds} s for {what}.")
        time.sleep(pause)
    return value


class Response(NamedTuple):
    status: int
    body: bytes
    secret: str = ""
    """The one that was accepted."""

    @property
    def json(self):
        return json.loads(self.body)


class App:
    """One installation, with an operator's token beside its own secret."""

    def __init__(self, role, connector, webhook, *, ports, token):
        self.id, self.secret, self.slug = connector.id, connector.secret, connector.agent.slug
        self.role, self.webhook, self._ports, self._token = role, webhook, ports, token
        self.actors = {}
        """By conversation, where that is not `owner`."""

    def connect(self):
        return HTTPConnection("127.0.0.1", random.choice(self._ports), timeout=60)

    def signed(self, key, secret, fields):
        about = {"conversation_key": key} if key else {}
        body = json.dumps({**about, "actor_id": self.actors.get(key, "owner"), **fields}).encode()
        return body, sign(self.id, secret, body)

    def ask(self, path, key, *, tolerated=(), **fields):
        def attempt():
            secret = self.secret
            status, body = self._send("POST", f"/generic/{path}", *self.signed(key, secret, fields))
            # A rotation is acknowledged a moment after it takes effect.
            return status not in (401, 503) and Response(status, body, secret)

        return _answer_to(f"{path} in {key}", attempt, tolerated)

    def post(self, path, key, **fields):
        response = self.ask(path, key, **fields)
        return response.json, response.secret

    def snapshot(self, key, **fields):
        return self.post("conversations/snapshot", key, operation="snapshot_conversation", **fields)

    def operate(self, method, path, *, tolerated=(), **fields):
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}

        def attempt():
            answer = self._send(method, f"/api/agents/{self.slug}/{path}", json.dumps(fields), headers)
            return answer[0] != 503 and Response(*answer)

        return _answer_to(f"{method} {path}", attempt, tolerated)

    def _send(self, *request):
        try:
            with closing(self.connect()) as connection:
                connection.request(*request)
                response = connection.getresponse()
                return response.status, response.read()
        except BROKEN:
            return 503, b""


def _answer_to(what, attempt, tolerated):
    response = wait_for(attempt, f"an answer to {what}", pause=0.3)
    if response.status >= 300 and response.status not in tolerated:
        raise GaveUp(f"{what} was answered {response.status} {response.body}")
    return response


class Watcher:
    """Follows one conversation. It judges nothing: it trusts the server's sequence, and the checks come later."""

    def __init__(self, app, key):
        self._app, self._key = app, key
        self.visits = []
        self.finished_runs, self.waiting_runs = set(), set()
        self.inputs = {}
        self.cursor = None
        self.stall_seconds = 0
        self._stopped = self._leaving = False
        self._socket = None

    def follow(self):
        while not self._stopped:
            if self.cursor is None:
                self._take_snapshot()
            status = None
            with suppress(*BROKEN), closing(self._app.connect()) as connection:
                status = self._subscribe(connection)
            if status == 403:
                self._take_snapshot()
                return
            if status == 410:
                self.cursor = None
            elif status not in (None, 200, 401, 429, 503):
                raise GaveUp(f"A subscription to {self._key} was answered {status}.")
            time.sleep(random.uniform(0.05, 0.4))

    def vanish(self, *, forgetting):
        """Drop the connection, and come back with the cursor or with nothing."""
        self._leaving = "forgetting" if forgetting else "remembering"
        with suppress(OSError, AttributeError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def stop(self):
        self._stopped = True
        self.vanish(forgetting=False)

    def _take_snapshot(self):
        snapshot, secret = self._app.snapshot(self._key)
        self.visits.append(Visit(secret, snapshot=snapshot))
        self._note(snapshot["runs"], snapshot["inputs"])
        self.cursor = snapshot["sequence"]

    def _subscribe(self, connection):
        visit = Visit(self._app.secret)
        fields = {"operation": "stream_conversation", "after_sequence": self.cursor}
        connection.request(
            "POST", "/generic/conversations/stream", *self._app.signed(self._key, visit.secret, fields)
        )
        self._socket, self._leaving = connection.sock, False
        if self._stopped:
            return None
        with connection.getresponse() as response:
            if response.status == 200:
                self.visits.append(visit)
                ending = "broken"
                with suppress(*BROKEN):
                    self._read(response, visit)
                    ending = "closed"
                visit.ending, visit.ended_at = "left" if self._leaving else ending, time.monotonic()
                if self._leaving == "forgetting":
                    self.cursor = None
            return response.status

    def _read(self, response, visit):
        unread = b""
        while chunk := response.read1():
            *frames, unread = (unread + chunk).split(b"\n\n")
            for frame in frames:
                if frame.startswith(b"event: resnapshot"):
                    self.cursor = None
                elif not frame.startswith(b":"):
                    event = json.loads(frame.partition(b"\ndata: ")[2])
                    visit.events.append(event)
                    self.cursor = event["sequence"]
                    data = event["data"]
                    self._note(*([data[kind]] if kind in data else [] for kind in ("run", "input")))
            stall, self.stall_seconds = self.stall_seconds, 0
            time.sleep(stall)

    def _note(self, runs, inputs):
        self.inputs = self.inputs | {each["id"]: each for each in inputs}
        self.waiting_runs |= {run["id"] for run in runs if run["status"] == "waiting_input"}
        self.finished_runs |= {run["id"] for run in runs if run["status"] in FINISHED}
