"""A reader written from the protocol alone, so that it shares no mistake with the server or the clients."""

import base64
import copy
import hashlib
import hmac
import json
import time
import uuid
from contextlib import contextmanager

import httpx2

from tests.support.waiting import PATIENCE, eventually

FINISHED = ("completed", "failed", "cancelled")

http = httpx2.Client(timeout=PATIENCE, limits=httpx2.Limits(max_keepalive_connections=0))


def sign(install_id, secret, body, *, timestamp=None, direction="in"):
    timestamp = str(int(time.time()) if timestamp is None else timestamp)
    digest = hmac.new(secret.encode(), f"v1:{direction}:{timestamp}:".encode() + body, hashlib.sha256)
    return {
        "X-Mesh-Install": str(install_id),
        "X-Mesh-Timestamp": timestamp,
        "X-Mesh-Signature": f"v1={digest.hexdigest()}",
    }


def apply(state, event):
    """The reference reducer. It refuses a gap, a repeat, and a delta to a message that is not streaming."""
    assert event["sequence"] == state["sequence"] + 1
    assert (event["version"], event["conversationId"]) == (1, state["conversationId"])
    data = event["data"]
    if data["type"] == "text.delta":
        [message] = [message for message in state["messages"] if message["id"] == data["messageId"]]
        [part] = [part for part in message["parts"] if part["id"] == data["partId"]]
        assert message["status"] == "streaming" and part["streaming"]
        part["text"] += data["delta"]
    elif data["type"] == "conversation.upsert":
        assert data["conversation"] == {"paused": not state["paused"]}
        state.update(data["conversation"])
    else:
        kind = {"message.upsert": "message", "run.upsert": "run", "input.upsert": "input"}[data["type"]]
        items, item = state[f"{kind}s"], copy.deepcopy(data[kind])
        ids = [each["id"] for each in items]
        position = ids.index(item["id"]) if item["id"] in ids else len(items)
        items[position : position + 1] = [item]
    state["sequence"] = event["sequence"]


def message_in(state, message_id):
    return next((message for message in state["messages"] if message["id"] == message_id), None)


def text_of(state, message_id):
    message = message_in(state, message_id)
    return message and message["parts"][0]["text"]


def run_in(state, run_id):
    return next((run for run in state["runs"] if run["id"] == run_id), {"status": None})


class Subscription:
    """An open stream that is applied to `state` as it is read."""

    def __init__(self, response, state):
        self.response, self.state = response, state
        self.events, self.comments, self.resnapshot = [], 0, False
        self.frames = self._frames()

    def _frames(self):
        unread = b""
        for chunk in self.response.iter_raw():
            *frames, unread = (unread + chunk).split(b"\n\n")
            for frame in frames:
                self._take(frame.decode())
                yield frame
        assert not unread

    def _take(self, frame):
        if frame.startswith(":"):
            self.comments += 1
        elif frame == "event: resnapshot\ndata: {}":
            self.resnapshot = True
        else:
            name, sequence, data = frame.splitlines()
            event = json.loads(data.removeprefix("data: "))
            assert (name, sequence) == ("event: formation.event", f"id: {event['sequence']}")
            apply(self.state, event)
            self.events.append(event)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(self.state):
            assert time.monotonic() < deadline and next(self.frames, None), self.state
        return self.state

    def until_text(self, message_id, text):
        return self.until(lambda state: text_of(state, message_id) == text)

    def until_finished(self, run_id):
        return run_in(self.until(lambda state: run_in(state, run_id)["status"] in FINISHED), run_id)

    def until_closed(self):
        deadline = time.monotonic() + PATIENCE
        for _ in self.frames:
            assert time.monotonic() < deadline

    def deltas(self):
        return [event["data"]["delta"] for event in self.events if event["data"]["type"] == "text.delta"]


class Reader:
    """An app's backend, acting for one actor in one conversation."""

    def __init__(self, url, connector, *, key=None, actor="reader-7"):
        self.url, self.connector, self.secret = url, connector, connector.secret
        self.key, self.actor = key or f"chat-{uuid.uuid4().hex[:8]}", actor

    def but(self, **changes):
        other = copy.copy(self)
        vars(other).update(changes)
        return other

    def request(self, path, fields, headers=None):
        key = (
            {} if path.startswith(("conversations/list", "credentials/")) else {"conversation_key": self.key}
        )
        body = json.dumps({**key, "actor_id": self.actor, **fields}).encode()
        signed = {**sign(self.connector.id, self.secret, body), **(headers or {})}
        return http.build_request("POST", f"{self.url}/generic/{path}", content=body, headers=signed)

    def post(self, path, **fields):
        return http.send(self.request(path, fields))

    def send(self, text="Hello?", message_id="q1", **fields):
        """Returns the run's id."""
        response = self.post("events", text=text, message_id=message_id, **fields)
        assert response.status_code == 202, response.text
        return response.json()["run_id"]

    def post_messages(self, *messages):
        """Each is (message_id, role, text), or all its fields."""
        names = ("message_id", "role", "text")
        batch = [dict(zip(names, each, strict=True)) if type(each) is tuple else each for each in messages]
        return self.post("messages/post", operation="post_messages", messages=batch)

    def pause(self, paused=True):
        return self.post("conversations/pause", operation="pause_conversation", paused=paused)

    def cancel(self, run_id):
        return self.post("runs/cancel", operation="cancel_run", run_id=run_id)

    def respond(self, input_id, approved=None, **answer):
        answer = answer or {"approved": approved}
        return self.post("inputs/respond", operation="respond_input", input_id=input_id, **answer)

    def rate(self, message_id, rating, **fields):
        fields.update(message_id=message_id, rating=rating)
        return self.post("messages/rate", operation="rate_message", **fields)

    def upload(self, name, content, **fields):
        fields = {"name": name, "media_type": "", "data": base64.b64encode(content).decode(), **fields}
        return self.post("attachments/upload", operation="upload_attachment", **fields)

    def attach(self, name, content):
        """Returns the attachment's id."""
        response = self.upload(name, content)
        assert response.status_code == 201, response.text
        return response.json()["attachment_id"]

    def read(self, attachment_id):
        return self.post("attachments/read", operation="read_attachment", attachment_id=attachment_id)

    def snapshot(self, **fields):
        response = self.post("conversations/snapshot", operation="snapshot_conversation", **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def stream_request(self, cursor, headers=None):
        fields = {"operation": "stream_conversation", "after_sequence": cursor}
        return self.request("conversations/stream", fields, headers)

    def stream_status(self, cursor, headers=None):
        """The status, and the error's code if there is one."""
        response = http.send(self.stream_request(cursor, headers), stream=True)
        try:
            return response.status_code, (
                response.is_error and json.loads(response.read())["error"]["code"]
            ) or None
        finally:
            response.close()

    @contextmanager
    def subscribe(self, state=None):
        """From `state`, which it keeps up to date, or else from a new snapshot."""
        state = state or self.snapshot()
        response = http.send(self.stream_request(state["sequence"]), stream=True)
        try:
            assert response.status_code == 200, response.read()
            yield Subscription(response, state)
        finally:
            response.close()

    @contextmanager
    def lawfully(self):
        """Check the law of the feed: the snapshot before, with the block's events, is the snapshot after."""
        before = self.snapshot()
        started_at = before["sequence"]
        with self.subscribe(before) as subscription:
            yield subscription

            def caught_up():
                after = self.snapshot()
                subscription.until(lambda state: state["sequence"] >= after["sequence"])
                return subscription.state["sequence"] == after["sequence"] and after

            assert eventually(caught_up) == subscription.state
            assert subscription.state["sequence"] > started_at, "nothing happened"

    def ask(self, text="Hello?", message_id="q1", **fields):
        """Send, and follow the run to its end under the law of the feed. Returns the run and the subscription."""
        with self.lawfully() as subscription:
            run = subscription.until_finished(self.send(text, message_id, **fields))
        return run, subscription
