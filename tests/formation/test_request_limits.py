"""What a client may send, on Daphne and on uvicorn."""

import json
import select
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from apps.devstack.services import free_port, is_listening
from formation.limits import BODY_BYTES, FILE_BYTES, LIST_ITEMS
from tests.support.api import Operator, code_of
from tests.support.cast import update
from tests.support.feed import Reader, http, sign
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture(scope="module")
def uvicorn_port(services):
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "formation.asgi:application", "--port", str(port)]
    with subprocess.Popen([*command, "--log-level", "warning"], env=services.env) as server:
        try:
            eventually(lambda: is_listening(port), timeout=90)
            yield port
        finally:
            server.kill()


@pytest.fixture(params=["daphne", "uvicorn"])
def port(request, stack):
    return stack.web.port if request.param == "daphne" else request.getfixturevalue("uvicorn_port")


def connect(port, path, headers):
    client = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
    client.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n\r\n".encode())
    return client


def has_answer(client, *, wait=0):
    return bool(select.select([client], [], [], wait)[0])


def refusal(client):
    response = b""
    while b"}}" not in response:
        response += client.recv(4096) or pytest.fail(f"closed after {response}")
    head, _, body = response.partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)["error"]["code"]


@pytest.mark.parametrize("path", ["/generic/events", "/api/agents"])
def test_a_declared_body_over_the_limit_is_refused_unread(port, path):
    with connect(port, path, "Content-Length: 100000000\r\nExpect: 100-continue") as client:
        assert refusal(client) == (413, "too_large")


def test_a_chunked_body_is_refused_once_it_passes_the_limit(port):
    sent = 0
    with connect(port, "/generic/events", "Transfer-Encoding: chunked") as client:
        with suppress(ConnectionError):
            while sent < 100_000_000 and not has_answer(client):
                client.sendall(b"10000\r\n" + b"x" * 0x10000 + b"\r\n")
                sent += 0x10000
        assert refusal(client) == (413, "too_large")
    assert sent < 20 * BODY_BYTES


def test_a_body_of_exactly_the_limit_is_read(port):
    statuses = [
        http.post(f"http://127.0.0.1:{port}/generic/events", content=b" " * size).status_code
        for size in (BODY_BYTES, BODY_BYTES + 1)
    ]
    assert statuses == [401, 413]


def test_a_request_sent_a_byte_at_a_time_is_refused_while_others_are_served(
    stack, uvicorn_port, connector, provider
):
    clients = [
        connect(port, "/generic/events", "Content-Length: 9999") for port in (stack.web.port, uvicorn_port)
    ]
    clients.append(socket.create_connection(("127.0.0.1", stack.web.port)))
    clients[-1].sendall(b"POST /generic/events HTTP/1.1\r\nX-Slow: ")
    provider.script("Hello")
    assert Reader(f"http://127.0.0.1:{uvicorn_port}", connector).ask()[1].deltas() == ["Hello"]

    def all_answered():
        waiting = [client for client in clients if not has_answer(client, wait=0.1)]
        for client in waiting:
            client.sendall(b"x")
        return not waiting

    eventually(all_answered)
    for client in clients:
        with client:
            assert refusal(client) == (408, "request_timeout")


def test_a_long_list_is_refused_for_its_length_before_any_item_is_judged(reader, connector, telegram):
    def message_of(response):
        assert code_of(response) == (400, "invalid_request") and len(response.content) < 2000
        return response.json()["error"]["message"]

    def send(**fields):
        return message_of(reader.post("events", message_id="q1", text="Hi", **fields))

    def patch(**fields):
        path = f"/api/agents/{connector.agent.slug}/connectors/{connector.id}"
        return message_of(Operator(connector.agent).send("PATCH", path, fields))

    update(connector, capabilities=["attachments"])
    assert send(attachments=["a"] * 11) == "attachments: Ensure this field has no more than 10 elements."
    assert send(attachments=["a"] * 200_000).startswith("attachments: Too many items.")
    assert send(context={"deep": [{"er": [1] * 200_000}]}).startswith("context: Too many items.")
    assert send(**{f"{n}" * 20: 1 for n in range(5000)}).count("no such field") == 3
    assert "long list" in message_of(reader.upload("a.log", b"", data=[1] * 500_000))
    assert patch(capabilities=["a"] * 200_000).startswith("capabilities: Too many items.")
    assert patch(capabilities=["a"] * LIST_ITEMS).count("not a valid choice") == 10
    assert patch(capabilities=["a" * 500_000]).endswith("is not a valid choice.")
    crowded = telegram.update("Hi")
    crowded["message"]["entities"] = [{}] * 200_000
    assert message_of(telegram.deliver(crowded)).startswith("message: Too many items.")


def test_only_an_upload_from_a_connection_with_the_capability_may_be_larger(port, connector):
    def declare(path, length, install=connector.id):
        signed = "".join(f"\r\n{name}: {value}" for name, value in sign(install, "any", b"").items())
        with connect(port, path, f"Content-Length: {length}{signed}") as client:
            return refusal(client)

    reader, path = Reader(f"http://127.0.0.1:{port}", connector), "/generic/attachments/upload"
    largest = bytes(range(32, 96)) * (FILE_BYTES // 64)
    assert declare(path, 2 * BODY_BYTES) == (403, "capability_disabled")
    assert declare(path, 2 * BODY_BYTES, install=connector.agent_id) == (401, "invalid_signature")
    assert code_of(reader.upload("a.log", largest)) == (403, "capability_disabled")
    update(connector, capabilities=["attachments"])
    assert declare(path, 2 * FILE_BYTES) == declare("/generic/events", 2 * BODY_BYTES) == (413, "too_large")
    assert reader.read(reader.attach("a.log", largest)).content == largest
    for size in (FILE_BYTES + 1, 2 * FILE_BYTES):
        assert code_of(reader.upload("a.log", b"x" * size)) == (413, "too_large")
    assert code_of(reader.but(secret="wrong").upload("a.log", largest)) == (401, "invalid_signature")
    request = reader.request(
        "attachments/upload", {"operation": "upload_attachment", "name": "a.log", "data": "YWFh" * BODY_BYTES}
    )
    del request.headers["Content-Length"]
    chunked = http.post(request.url, headers=request.headers, content=iter([request.content]))
    assert (chunked.status_code, chunked.json()["size"]) == (201, 3 * BODY_BYTES)
