"""Clients, providers and tools that send too much or too slowly are refused, under a cap, while a reader carries on."""

import json
import re
import resource
import select
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, repeat
from pathlib import Path

import pytest

from apps.runtime.models import Attempt, Turn
from tests.support.cast import make_agent, make_connector, make_source
from tests.support.feed import Reader, http, sign, text_of
from tests.support.provider import FakeProvider, Gate, Raw
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The cap needs prlimit and /proc.")

# The kernel's cap is on address space, of which each new thread reserves much more than it touches.
CAP_MEGABYTES = 256
GROWTH_MEGABYTES = 64
HUNDRED_MEGABYTES = 100_000_000
PIECE = b"x" * 50_000


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


@contextmanager
def capped(process):
    pid = process.popen.pid
    Path(f"/proc/{pid}/clear_refs").write_text("5")  # Resets the peak.
    resident, limits = megabytes(pid, "VmRSS"), resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, ((megabytes(pid, "VmData") + CAP_MEGABYTES) << 20, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, limits)
    assert megabytes(pid, "VmHWM") - resident < GROWTH_MEGABYTES


@pytest.fixture
def endure(stack, reader, provider):
    """Run abuses side by side, and return their results. A bystander gets word after word until all have ended."""

    def endure(*abuses):
        gates = [Gate()]

        def words():
            while gates[-1]:
                gate = gates[-1]
                yield from ("la ", gate)

        provider.script("Warm")
        provider.respond = lambda body: words()
        reader.ask(message_id="warm-up")
        with (
            capped(stack.web),
            capped(stack.worker),
            reader.lawfully() as feed,
            ThreadPoolExecutor(8) as threads,
        ):
            run_id = reader.send()
            running = [threads.submit(abuse) for abuse in abuses]
            for said in count(1):
                feed.until_text("reply:q1", "la " * said)
                with suppress(TimeoutError):
                    [abuse.exception(0.2) for abuse in running]
                    gates.append(None)
                    gates[-2].open()
                    break
                assert said < 5 * PATIENCE, "an abuse was never refused"
                gates.append(Gate())
                gates[-2].open()
            assert feed.until_finished(run_id)["status"] == "completed"
        assert text_of(feed.state, "reply:q1") == "la " * said
        return [abuse.result() for abuse in running]

    return endure


def upload(port, header, pieces, *, pause=0):
    """Send until the server answers. Returns the status and the error's code."""
    with socket.create_connection(("127.0.0.1", port), timeout=PATIENCE) as client:
        client.sendall(b"POST /generic/events HTTP/1.1\r\nHost: localhost\r\n" + header)
        with suppress(ConnectionError):
            for piece in pieces:
                if select.select([client], [], [], pause)[0]:
                    break
                client.sendall(piece)
        response = b""
        while b"}}" not in response:
            response += client.recv(4096) or pytest.fail(f"closed after {response}")
    head, _, body = response.partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)["error"]["code"]


def test_huge_deep_and_slow_requests_are_refused(stack, connector, endure):
    port, pieces = stack.web.port, HUNDRED_MEGABYTES // len(PIECE)
    chunk = b"%x\r\n%b\r\n" % (len(PIECE), PIECE)

    def nested(body):
        headers = sign(connector.id, connector.secret, body)
        response = http.post(f"{stack.web.url}/generic/events", content=body, headers=headers)
        return response.status_code, "nested too deeply" in response.json()["error"]["message"]

    assert (
        endure(
            lambda: upload(port, b"Content-Length: %d\r\n\r\n" % HUNDRED_MEGABYTES, repeat(PIECE, pieces)),
            lambda: upload(port, b"Transfer-Encoding: chunked\r\n\r\n", repeat(chunk, pieces)),
            lambda: nested(b"[" * 100_000 + b"]" * 100_000),
            lambda: nested(b'{"a":' * 100_000 + b"1" + b"}" * 100_000),
            lambda: upload(port, b"Content-Length: 9999\r\n\r\n", repeat(b"x", 200), pause=0.2),
            lambda: upload(port, b"X-Slow: ", repeat(b"x", 200), pause=0.2),
        )
        == [(413, "too_large")] * 2 + [(400, True)] * 2 + [(408, "request_timeout")] * 2
    )


def test_a_provider_that_never_stops_is_cut_off(stack, endure):
    def ask(step):
        with FakeProvider() as endless:
            # Only a failing test reaches the end of it.
            endless.respond = lambda body: repeat(step, 20_000)
            run, _ = Reader(stack.web.url, make_connector(make_agent(endless))).ask()
        return run["status"], Attempt.objects.filter(run=run["id"]).last().error

    words, line = endure(lambda: ask("word " * 10_000), lambda: ask(Raw(PIECE)))
    print(words, line)
    assert words[0] == line[0] == "failed"


class EndlessTools(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            for piece in repeat(PIECE, 20_000):
                self.wfile.write(piece)


def test_a_tool_server_that_never_stops_costs_only_its_tools(stack, endure):
    with ThreadingHTTPServer(("127.0.0.1", 0), EndlessTools) as tools, FakeProvider() as model:
        tools.url = f"http://127.0.0.1:{tools.server_port}/mcp"
        threading.Thread(target=tools.serve_forever, args=(0.02,), daemon=True).start()
        agent = make_agent(model)
        make_source(agent, tools)
        model.script("I have no tools.")
        try:
            [(run, _)] = endure(Reader(stack.web.url, make_connector(agent)).ask)
        finally:
            tools.shutdown()
    assert run["status"] == "completed"
    assert Turn.objects.get(run=run["id"]).source_errors == {"shop": "The server sent more than 4 MiB."}
