"""The proxies for Starlette and Express over real HTTP, with a scripted Formation behind them."""

import json
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx2
import pytest
from fastapi import FastAPI, HTTPException, Request
from starlette.applications import Starlette
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware

from formation_client import BlockingFormation, Formation
from formation_client.link import tls_context
from formation_client.starlette import Proxy
from tests.clients.hosting import hosted
from tests.clients.scripted import HANG, SECRET, Reply, ScriptedServer, delta, document, refusal, stream
from tests.support.feed import http
from tests.support.waiting import PATIENCE

NAMES = ["starlette", "fastapi", "express4", "express4-parsed", "express5", "express5-parsed"]
SEND = {"operation": "send", "message_id": "q", "text": "Hi 🚲"}
SUBSCRIBE = {"operation": "stream", "after_sequence": 0}
TOOLS = [{"name": "ask_user", "description": "Asks.", "parameters": {"type": "object"}}]
USER = {"X-User": "7"}


def python_apps(url):
    gone = set()

    def actor_id(request):
        return None if request.headers.get("x-user") in gone else request.headers.get("x-user")

    async def actor_id_or_raise(request):
        if request.headers.get("x-user") in gone:
            raise HTTPException(401)
        return actor_id(request)

    def routed(app, actor_id):
        proxy = Proxy(
            Formation(url, "install", SECRET),
            actor_id=actor_id,
            actor_name=lambda request: "Ann",
            allow=["list", "attachments"],
            context=lambda request: {"plan": request.headers.get("x-plan")},
            client_tools=TOOLS,
            origins=["https://friend.example"],
            max_file_bytes=300_000,
        )
        app.add_route("/feed/{key}", proxy)
        return app

    api = routed(FastAPI(), actor_id_or_raise)
    api.add_middleware(GZipMiddleware, minimum_size=0)
    api.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_credentials=True)

    @api.middleware("http")
    async def log_out(request: Request, call_next):
        if request.url.path == "/logout":
            gone.add(request.headers["x-user"])
        return await call_next(request)

    return {"starlette": routed(Starlette(), actor_id), "fastapi": api}


@pytest.fixture(scope="module")
def upstream():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(scope="module")
def urls(upstream, node_modules, tmp_path_factory):
    log = tmp_path_factory.mktemp("express") / "errors"
    command = ["node", Path(__file__).with_name("express-apps.mjs"), upstream.url, SECRET]
    with ExitStack() as running, log.open("w") as errors:
        node = running.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors))
        running.callback(node.kill)
        python = {name: running.enter_context(hosted(app)) for name, app in python_apps(upstream.url).items()}
        yield python | json.loads(node.stdout.readline() or pytest.fail(log.read_text()))
    assert log.read_text() == ""


@pytest.fixture(autouse=True)
def quiet(upstream, caplog):
    upstream.replies.clear()
    upstream.requests.clear()
    yield
    assert [record for record in caplog.get_records("call") if record.levelname == "ERROR"] == []


@pytest.fixture(params=NAMES)
def feed(request, urls):
    return f"{urls[request.param]}/feed/k"


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


def read_until(chunks, wanted):
    seen = b""
    while wanted not in seen:
        seen += next(chunks)


def test_the_user_and_the_apps_options_go_with_a_message(feed, upstream):
    assert error_of(http.post(feed, json=SEND)) == (401, "unauthenticated")
    assert error_of(http.post(feed, json=SEND | {"actor_id": "8"}, headers=USER)) == (400, "invalid_request")
    assert error_of(http.post(feed, json={"operation": "erase"}, headers=USER)) == (403, "not_allowed")
    upstream.replies += [document({"run_id": "r"}, 202), refusal(429, "rate_limited", "7")]
    sent = http.post(feed, json=SEND, headers={"X-User": "a:b%", "X-Plan": "pro"})
    assert (sent.status_code, sent.json()) == (202, {"run_id": "r"})
    assert upstream.requests[0].body == {
        "message_id": "q",
        "text": SEND["text"],
        "conversation_key": "a%3Ab%25:k",
        "actor_id": "a:b%",
        "actor_name": "Ann",
        "context": {"plan": "pro"},
        "client_tools": TOOLS,
    }
    assert http.post(feed, json=SEND, headers=USER).headers["Retry-After"] == "7"


def test_a_get_gives_only_the_session_or_a_file(feed, upstream):
    for query in "session", "attachment=a":
        assert http.get(f"{feed}?{query}").status_code == 401
    assert [http.request(method, feed, headers=USER).status_code for method in ("GET", "PUT")] == [405, 405]
    assert http.get(f"{feed}?session", headers=USER).json()["allow"] == ["list", "attachments"]
    headers = {"Content-Type": "text/html", "Content-Disposition": "attachment"}
    upstream.replies.append(Reply([b"<script>"], headers=headers))
    file = http.get(f"{feed}?attachment=a", headers=USER)
    assert (file.content, file.headers["Content-Type"]) == (b"<script>", "application/octet-stream")
    assert upstream.requests[0].body["conversation_key"] == "7:k"


def test_another_site_cannot_act_as_the_user(feed, upstream):
    own, other = feed.removesuffix("/feed/k"), "https://other.example"
    for headers in {"Origin": other}, {"Origin": "null"}, {"Origin": own, "Sec-Fetch-Site": "same-site"}:
        assert error_of(http.post(feed, json=SEND, headers=USER | headers)) == (403, "cross_origin")
        assert error_of(http.get(f"{feed}?attachment=a", headers=USER | headers)) == (403, "cross_origin")
    for body in {"data": SEND}, {"content": json.dumps(SEND)}:
        assert error_of(http.post(feed, headers=USER, **body)) == (400, "invalid_request")
    assert upstream.requests == []
    # The second is behind a gateway that rewrites Host.
    for headers in (
        {"Origin": own},
        {"Origin": "https://public.example", "Sec-Fetch-Site": "same-origin"},
        {"Origin": "https://friend.example", "Sec-Fetch-Site": "cross-site"},
    ):
        upstream.replies.append(document({}, 202))
        assert http.post(feed, json=SEND, headers=USER | headers).status_code == 202


@pytest.mark.parametrize("name", NAMES)
def test_a_bad_or_large_body_gets_an_error_that_a_page_can_read(urls, name, upstream):
    def post(content):
        return http.post(
            f"{urls[name]}/feed/k", content=content, headers=USER | {"Content-Type": "application/json"}
        )

    def upload(size):
        return json.dumps({"operation": "upload", "name": "a.txt", "data": "A" * (size // 3 * 4)}).encode()

    for content in b"{", b"", b"[]":
        assert error_of(post(content)) == (400, "invalid_request")
    # The last has no declared length.
    for content in upload(300_003), upload(3_000_000), iter([upload(3_000_000)]):
        assert error_of(post(content)) == (413, "too_large")
    assert upstream.requests == []
    upstream.replies.append(document({}, 201))
    if name.endswith("parsed"):
        assert "before express.json()" in post(upload(300_000)).text
    assert post(upload(30_000 if name.endswith("parsed") else 300_000)).status_code == 201


def test_a_browser_that_leaves_in_the_middle_of_a_body_harms_nothing(feed, upstream):
    head = "POST /feed/k HTTP/1.1\r\nHost: app\r\nX-User: 7\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", httpx2.URL(feed).port)) as browser:
        browser.sendall(f"{head}Content-Length: 99\r\n\r\n{{".encode())
    assert http.get(f"{feed}?session", headers=USER).is_success
    assert upstream.requests == []


def test_a_stream_is_not_buffered_and_closes_when_the_browser_leaves(feed, upstream):
    upstream.replies += [refusal(410, "cursor_lost"), reply := stream(delta(1, "Hello"), HANG)]
    assert error_of(http.post(feed, json=SUBSCRIBE, headers=USER)) == (410, "cursor_lost")
    with http.stream("POST", feed, json=SUBSCRIBE, headers=USER | {"Accept-Encoding": "gzip"}) as response:
        read_until(chunks := response.iter_bytes(), b"Hello")
        assert not reply.left.is_set()
        chunks.close()
    assert reply.left.wait(PATIENCE)


def test_a_stream_ends_at_a_logout(urls, upstream):
    with ExitStack() as opened:
        reading = []
        for url in urls.values():
            browser = opened.enter_context(
                httpx2.Client(base_url=url, headers={"X-User": "9"}, timeout=PATIENCE, verify=tls_context())
            )
            browser.post("/login")
            upstream.replies.append(reply := stream(HANG))
            response = opened.enter_context(browser.stream("POST", "/feed/k", json=SUBSCRIBE))
            reading.append((browser, response, reply))
        for browser, _, _ in reading:
            browser.post("/logout")
        for _, response, reply in reading:
            assert response.read().endswith(b"event: resnapshot\ndata: {}\n\n")
            assert reply.left.wait(PATIENCE)


@pytest.mark.parametrize(
    "options",
    [
        {"formation": BlockingFormation("http://127.0.0.1", "install", SECRET)},
        {"actor_id": "7"},
        {"allow": ["context"]},
        {"origins": "https://friend.example"},
    ],
)
def test_a_wrong_option_is_refused_at_once(options):
    right = {"formation": Formation("http://127.0.0.1", "install", SECRET), "actor_id": lambda request: 7}
    with pytest.raises((TypeError, ValueError)):
        Proxy(**right | options)
