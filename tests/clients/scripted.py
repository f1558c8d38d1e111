"""A stand-in for Formation that misbehaves on cue, in ways that the real server will not."""

import hmac
import json
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "test-secret"
HANG = object()


@dataclass
class Reply:
    """A chunk is bytes, seconds to pause, or HANG, which waits for the client to leave."""

    chunks: list
    status: int = 200
    headers: dict = field(default_factory=dict)
    left: threading.Event = field(default_factory=threading.Event)


@dataclass
class Request:
    path: str
    body: dict
    timestamp: int
    at: float


def document(value, status=200, **headers):
    return Reply([json.dumps(value).encode()], status, {"Content-Type": "application/json", **headers})


def refusal(status, code, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return document({"error": {"code": code, "message": "Refused."}}, status, **headers)


def snapshot(sequence, messages=(), runs=(), **more):
    return document({"sequence": sequence, "messages": messages, "runs": runs, "inputs": [], **more})


def stream(*chunks):
    return Reply([b": open\n\n", *chunks], headers={"Content-Type": "text/event-stream"})


def event(sequence, type="unknown", **data):
    envelope = json.dumps(
        {"version": 1, "sequence": sequence, "data": {"type": type, **data}}, ensure_ascii=False
    )
    return f"event: formation.event\nid: {sequence}\ndata: {envelope}\n\n".encode()


def delta(sequence, text):
    return event(sequence, "text.delta", messageId="reply:q", partId="text", delta=text)


def message(text, id="reply:q", status="streaming"):
    author = (
        {"actor": {"kind": "user"}}
        if id.startswith("message:")
        else {"actor": {"kind": "agent"}, "runId": "r"}
    )
    return {"id": id, **author, "status": status, "parts": [{"id": "text", "kind": "text", "text": text}]}


def run(status, id="r", question="q", **more):
    return {"id": id, "status": status, "messageId": f"message:{question}", **more}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        timestamp = self.headers["X-Mesh-Timestamp"]
        signature = hmac.digest(SECRET.encode(), f"v1:in:{timestamp}:".encode() + body, "sha256").hex()
        self.server.requests.append(Request(self.path, json.loads(body), int(timestamp), time.monotonic()))
        if (
            self.headers["X-Mesh-Signature"] != f"v1={signature}"
            or self.headers["X-Mesh-Install"] != "install"
        ):
            reply = refusal(401, "invalid_signature")
        else:
            reply = self.server.replies.pop(0) if self.server.replies else refusal(400, "script_ended")
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in reply.chunks:
            if chunk is HANG:
                if select.select([self.connection], [], [], 60)[0]:
                    reply.left.set()
            elif isinstance(chunk, bytes):
                self.wfile.write(chunk)
            else:
                time.sleep(chunk)

    def log_message(self, *args):
        pass


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.requests = []
        self.connections = set()

    def verify_request(self, connection, address):
        self.connections.add(connection)
        return True

    def close_request(self, connection):
        self.connections.discard(connection)
        super().close_request(connection)

    def all_hung_up(self):
        deadline = time.monotonic() + 10
        while self.connections and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self.connections

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()

    @property
    def cursors(self):
        """What was asked for, in order: a stream's cursor, or else "snapshot"."""
        return [request.body.get("after_sequence", "snapshot") for request in self.requests]
