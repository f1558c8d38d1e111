"""Who may read, and the bounds on a subscription."""

import json
import socket
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import pytest
from django.db import connection

from apps.connectors.actions import remove_connector, rotate_secret
from apps.conversations.actions import set_revoked
from tests.console.operators import client_of, make_operator
from tests.support.cast import make_agent, make_connector, update
from tests.support.feed import Reader, http
from tests.support.waiting import eventually
from tests.support.writes import add_notices, conversation_of


@pytest.fixture(scope="module")
def small_web(services):
    """A web process with small bounds, and no hints."""
    with services.another_web(
        MESH_GENERIC_MAX_STREAMS="3",
        MESH_GENERIC_MAX_STREAMS_PER_INSTALL="2",
        FORMATION_STREAM_LIFETIME_SECONDS="4",
        FORMATION_STREAM_HEARTBEAT_SECONDS="1",
        FORMATION_LISTEN_DATABASE_URL="",
    ) as web:
        yield web


def subscriptions(web):
    return web.metric("formation_subscriptions")


def test_a_stream_may_open_before_its_conversation_exists(reader):
    assert reader.snapshot() == {
        "conversationId": reader.key,
        "sequence": 0,
        "paused": False,
        "messages": [],
        "runs": [],
        "inputs": [],
    }
    assert reader.stream_status(1) == (410, "cursor_expired")
    with reader.lawfully() as feed:
        add_notices(reader, "Hello")
    headers = feed.response.headers
    assert (headers["Content-Type"], headers["Cache-Control"], headers["X-Accel-Buffering"]) == (
        "text/event-stream",
        "private, no-store",
        "no",
    )
    assert set(feed.events[0]) == {"version", "conversationId", "eventId", "sequence", "data"}


def test_only_the_signed_cursor_counts(reader):
    add_notices(reader, "One", "Two")
    assert reader.stream_status(1, {"Last-Event-ID": "1"}) == (200, None)
    for header in ("2", "01", "x"):
        assert reader.stream_status(1, {"Last-Event-ID": header}) == (400, "invalid_request")
    for cursor in (-1, 2**53, "1", 1.5, True, None):
        assert reader.stream_status(cursor) == (400, "invalid_request")
    assert reader.stream_status(2**53 - 1) == (410, "cursor_expired")
    crossed = reader.post("conversations/stream", operation="snapshot_conversation", after_sequence=0)
    assert crossed.status_code == 400
    assert reader.post("conversations/snapshot", operation="stream_conversation").status_code == 400


def test_another_actor_installation_or_agent_sees_nothing(reader, agent, provider):
    neighbours = [
        Reader(reader.url, make_connector(owner), key=reader.key) for owner in (agent, make_agent(provider))
    ]
    stranger = reader.but(actor="stranger")
    with stranger.subscribe() as early, neighbours[0].subscribe() as beside, reader.lawfully():
        add_notices(reader, "Private")
        early.until_closed()
        add_notices(neighbours[0], "Their own")
        assert beside.until(lambda state: state["messages"])["messages"][0]["parts"][0]["text"] == "Their own"
    assert (early.events, early.resnapshot) == ([], False)
    for other in (stranger, neighbours[1]):
        assert (other.snapshot()["sequence"], other.snapshot()["messages"]) == (0, [])
    assert {stranger.stream_status(cursor) for cursor in (0, 1, 99)} == {(403, "feed_unavailable")}
    assert neighbours[1].stream_status(1) == (410, "cursor_expired")


@pytest.mark.parametrize("busy", [False, True], ids=["idle", "busy"])
@pytest.mark.parametrize(
    ("take_away", "refusal"),
    [
        (lambda reader: set_revoked(conversation_of(reader).id, revoked=True), (403, "feed_unavailable")),
        (lambda reader: update(reader.connector.agent, enabled=False), (403, "agent_disabled")),
        (lambda reader: rotate_secret(reader.connector), (401, "invalid_signature")),
        (lambda reader: remove_connector(reader.connector), (401, "invalid_signature")),
    ],
    ids=["revoked", "disabled", "rotated", "removed"],
)
def test_losing_access_closes_the_stream_before_another_event(reader, take_away, refusal, busy):
    add_notices(reader, "Before")
    with reader.subscribe() as feed:
        take_away(reader)
        if busy:
            add_notices(reader, "After")
        feed.until_closed()
    assert (feed.events, feed.resnapshot) == ([], False)
    assert reader.stream_status(1) == refusal


def test_pages_are_bounded_and_a_larger_message_goes_alone(reader):
    add_notices(reader, *["small"] * 130, *["x" * 100_000] * 3, "é" * 150_000, "small")
    ends = [0]
    with connection.cursor() as cursor:
        while ends[-1] < 135:
            position = f"{reader.connector.id}\t1\t{reader.key}\t{reader.actor}\t{ends[-1]}"
            cursor.execute("SELECT max(sequence) FROM feed_pages(%s)", [position])
            ends.append(cursor.fetchone()[0])
    assert [end - start for start, end in pairwise(ends)] == [128, 4, 1, 1, 1]

    from_the_start = {**reader.snapshot(), "sequence": 0, "messages": []}
    with reader.subscribe(from_the_start) as feed:
        assert feed.until(lambda state: state["sequence"] == 135) == reader.snapshot()


@pytest.mark.parametrize("name", ['a","b', "back\\slash\\", "{NULL}", "NULL", " spaced ", "é😀"])
def test_any_key_and_actor_keep_their_own_place_in_a_shared_read(small_web, connector, name):
    odd, plain = Reader(small_web.url, connector, key=name, actor=name), Reader(small_web.url, connector)
    eventually(lambda: subscriptions(small_web) == 0)
    with odd.lawfully(), plain.lawfully():
        add_notices(odd, "For the odd one")
        add_notices(plain, "For the plain one")


@pytest.mark.parametrize("field", ["key", "actor"])
@pytest.mark.parametrize("name", ["a\tb", "a\nb", "a\n"])
def test_an_id_that_would_break_up_a_shared_read_is_refused(reader, field, name):
    assert reader.but(**{field: name}).stream_status(0) == (400, "invalid_request")


def test_without_hints_the_poll_delivers_until_the_lifetime_ends(small_web, connector):
    reader = Reader(small_web.url, connector)
    with reader.subscribe() as feed:
        add_notices(reader, "Polled")
        feed.until_closed()
    assert feed.state == reader.snapshot()
    assert feed.comments >= 3
    assert small_web.metric('formation_subscriptions_closed_total{reason="lifetime"}') >= 1


def test_both_caps_refuse_with_retry_after_and_closing_frees_the_slot(small_web, agent, connector):
    first, second = Reader(small_web.url, connector), Reader(small_web.url, make_connector(agent))
    with first.subscribe(), first.subscribe(), second.subscribe():
        refused = [http.send(reader.stream_request(0)) for reader in (first, second)]
    assert [
        (each.status_code, each.json()["error"]["code"], each.headers["Retry-After"]) for each in refused
    ] == [
        (429, "too_many_streams", "1"),
        (503, "at_capacity", "1"),
    ]
    overview = client_of(make_operator(agent)).get("/admin/").text
    assert (
        "MESH_GENERIC_MAX_STREAMS allows" in overview and "MESH_GENERIC_MAX_STREAMS_PER_INSTALL" in overview
    )
    eventually(lambda: subscriptions(small_web) == 0)
    assert [first.stream_status(9)[0] for _ in range(4)] == [410] * 4


@pytest.mark.skipif(not Path("/proc").exists(), reason="counts threads through /proc")
def test_idle_subscriptions_hold_no_thread_and_no_connection(stack, agent):
    def threads():
        return len(list(Path(f"/proc/{stack.web.popen.pid}/task").iterdir()))

    def connections():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
            return cursor.fetchone()[0]

    readers = [Reader(stack.web.url, make_connector(agent)) for _ in range(5)]
    with ExitStack() as held:
        held.enter_context(readers[0].subscribe())
        before = threads(), connections()
        for number in range(60):
            held.enter_context(readers[number % 5].but(key=f"idle-{number}").subscribe())
        assert subscriptions(stack.web) == 61
        assert threads() - before[0] <= 3
        assert connections() - before[1] <= 5
    eventually(lambda: subscriptions(stack.web) == 0)


def test_a_reader_that_stops_reading_is_dropped_and_delays_nobody(stack, reader):
    stalled_before = stack.web.metric("formation_subscriptions_closed_total")
    request = reader.stream_request(0)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", stack.web.port))
        stalled.sendall(f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.content)
        assert stalled.recv(12) == b"HTTP/1.1 200"
        with reader.subscribe() as feed:
            add_notices(reader, *["x" * 100_000] * 100)
            feed.until(lambda state: state["sequence"] == 100)
            eventually(lambda: subscriptions(stack.web) == 1)
        assert stack.web.metric("formation_subscriptions_closed_total") > stalled_before

        received = 0
        with pytest.raises(ConnectionResetError):
            while chunk := stalled.recv(1 << 16):
                received += len(chunk)
    assert received < len(json.dumps(feed.events))
