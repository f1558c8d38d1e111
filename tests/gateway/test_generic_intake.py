"""Signatures, bad input and POST /generic/events."""

import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.connectors.actions import remove_connector, rotate_secret
from apps.connectors.signing import signature
from apps.conversations.models import Conversation, Message, Run
from tests.support.api import published
from tests.support.cast import make_connector, update
from tests.support.feed import http, sign, text_of
from tests.support.provider import Gate

GOOD = {"message_id": "q1", "conversation_key": "k", "actor_id": "a", "text": "Hi"}


@pytest.fixture(autouse=True)
def unanswered(provider):
    provider.respond = lambda body: [Gate()]


def post(reader, body, *, path="events", headers=None, **signing):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    signed = {**sign(reader.connector.id, reader.secret, body, **signing), **(headers or {})}
    return http.post(f"{reader.url}/generic/{path}", content=body, headers=signed)


def refusal(response):
    assert set(response.json()["error"]) == {"code", "message"}
    return response.status_code, response.json()["error"]["code"]


def test_the_documented_signature():
    body = b'{"operation":"snapshot_conversation","conversation_key":"support-42","actor_id":"reader-7"}'
    expected = "v1=af7a97d53287c833daac0e7e653b09a14b69776ce084a87d15e90cd397c03b89"
    assert signature("test-secret", "in", "1800000000", body) == expected


def test_only_a_live_installations_current_secret_is_accepted(reader, agent, connector):
    wrong = [
        post(reader.but(secret="guess"), GOOD),
        post(reader, GOOD, direction="out"),
        post(reader, GOOD, headers={"X-Mesh-Install": str(uuid.uuid4())}),
        post(reader, GOOD, headers={"X-Mesh-Install": str(make_connector(agent).id)}),
        post(reader, GOOD, headers={"X-Mesh-Install": "not-an-id"}),
        post(reader, GOOD, headers={"X-Mesh-Signature": "é".encode()}),
        post(reader, GOOD, headers={"X-Mesh-Timestamp": ""}),
        http.post(f"{reader.url}/generic/events", json=GOOD),
    ]
    rotated = reader.but(secret=rotate_secret(connector))
    wrong.append(post(reader, GOOD))
    assert rotated.snapshot()["sequence"] == 0
    remove_connector(connector)
    wrong.append(post(rotated, GOOD))
    assert {refusal(response) for response in wrong} == {(401, "invalid_signature")}
    assert not Conversation.objects.filter(connector__agent=agent).exists()


def test_the_clock_may_be_five_minutes_off(reader):
    now = int(time.time())
    for timestamp in (now - 400, now + 400, now * 1000, f"{now}.5", "9" * 5000):
        assert refusal(post(reader, GOOD, timestamp=timestamp)) == (401, "stale_timestamp")
    assert post(reader, GOOD, timestamp=now - 200).status_code == 202


def test_a_disabled_agent_refuses_every_route(reader, agent):
    update(agent, enabled=False)
    for path in ("events", "conversations/snapshot", "conversations/stream", "runs/cancel"):
        operation = {
            "snapshot": "snapshot_conversation",
            "stream": "stream_conversation",
            "cancel": "cancel_run",
        }
        body = {**GOOD, "operation": operation.get(path.split("/")[-1]), "after_sequence": 0, "run_id": "r"}
        assert refusal(post(reader, body, path=path)) == (403, "agent_disabled")


def test_an_unexpected_fault_gets_the_error_shape_and_only_the_log_says_where(reader, connector, stack):
    update(connector, secret=["a damaged secret"])
    response = post(reader, GOOD)
    assert refusal(response) == (500, "internal")
    assert "damaged" not in response.text and "AttributeError" not in response.text
    assert "AttributeError" in stack.web.output()


def test_bad_input_is_named_and_stores_nothing(reader, connector):
    cases = [
        (b"", "not JSON"),
        (b"{'a': 1}", "not JSON"),
        (b'{"text": "\xff"}', "UTF-8"),
        (b"[]", "object"),
        (b"[" * 100_000, "nested"),
        (b'{"text": ' + b"9" * 5000 + b"}", "number"),
        ({**GOOD, "operation": "snapshot_conversation"}, "operation"),
        *(({**GOOD, "text": text}, "text") for text in ("", " \n", None, 5, ["x"], "x" * 100_001)),
        *(({**GOOD, "audience": audience}, "audience") for audience in ("public", 1, {})),
        ({**GOOD, "actor_name": "x" * 257}, "actor_name"),
        *(({name: value for name, value in GOOD.items() if name != field}, field) for field in GOOD),
        *(
            ({**GOOD, field: value}, field)
            for field in ("message_id", "conversation_key", "actor_id")
            for value in ("", "x" * 257, "a\nb", "a\x00", "\ud800", 7.5, 10**256, True, None, {})
        ),
    ]
    for body, named in cases:
        response = post(reader, body)
        assert refusal(response) == (400, "invalid_request"), body
        assert named in response.json()["error"]["message"]
    assert not Conversation.objects.filter(connector=connector).exists()


def test_a_field_that_a_route_does_not_know_is_refused_by_name(reader, connector):
    for name, value in {"replace": "q1", "run": False, "messageId": None}.items():
        response = post(reader, {**GOOD, name: value})
        assert refusal(response) == (400, "invalid_request")
        assert response.json()["error"]["message"].startswith(f"{name}: There is no such field. Use: ")
    for path in published()["paths"]:
        if path.startswith("/generic/"):
            response = post(reader, {"lmit": 1}, path=path.removeprefix("/generic/"))
            assert response.json()["error"]["message"].startswith("lmit: There is no such field."), path
    assert not Conversation.objects.filter(connector=connector).exists()


def test_an_integer_id_or_key_is_its_decimal_string(reader):
    first = post(reader, {**GOOD, "message_id": 1, "conversation_key": 42, "actor_id": 2**64}).json()
    again = post(reader, {**GOOD, "message_id": "1", "conversation_key": "42", "actor_id": str(2**64)}).json()
    assert first["message_id"] == "1" and again == {**first, "duplicate": True}
    state = reader.but(key=42, actor=2**64).snapshot()
    assert (state["conversationId"], state["messages"][0]["actor"]["id"]) == ("42", str(2**64))


def test_text_and_ids_are_kept_exactly(reader):
    odd = reader.but(key=" Ünï/😀 '; -- ", actor="😀" * 256)
    text = "  line\r\n<b>{x}</b> \\u0000 😀 "
    odd.send(text, "a:b")
    odd.send("x\x00y\ud800" + "z" * 99_996, "A:B")
    state = odd.snapshot()
    assert (state["conversationId"], text_of(state, "message:a:b")) == (odd.key, text)
    assert text_of(state, "message:A:B").startswith("x\ufffdy\ufffdz")
    assert odd.but(key=odd.key.strip()).snapshot()["messages"] == []


def test_a_body_saved_with_a_byte_order_mark_is_the_same_message(reader):
    first = post(reader, GOOD).json()
    pasted = (
        b"\xef\xbb\xbf" + json.dumps({**GOOD, "actor_name": None}, indent=2).replace("\n", "\r\n").encode()
    )
    assert post(reader, pasted).json() == {**first, "duplicate": True}


def test_repeats_of_a_message_make_one_run_even_when_they_race(reader, connector):
    with ThreadPoolExecutor(8) as pool:
        receipts = [response.json() for response in pool.map(lambda _: post(reader, GOOD), range(8))]
    run = Run.objects.get(conversation__connector=connector)
    assert {(receipt["message_id"], receipt["run_id"]) for receipt in receipts} == {("q1", str(run.id))}
    assert sorted(receipt["duplicate"] for receipt in receipts) == [False] + [True] * 7
    assert refusal(post(reader, {**GOOD, "text": "Other"})) == (409, "message_conflict")
    assert post(reader, {**GOOD, "conversation_key": "other"}).json()["duplicate"] is False


def test_the_first_message_fixes_the_audience(reader, connector):
    shared = {**GOOD, "conversation_key": "room", "audience": "shared"}
    for body in (GOOD, shared, {**shared, "message_id": "q2", "actor_id": "b"}):
        assert post(reader, body).status_code == 202
    for body in (
        {**GOOD, "actor_id": "b"},
        {**GOOD, "audience": "shared"},
        {**shared, "audience": "private"},
    ):
        assert refusal(post(reader, body)) == (409, "conversation_unavailable")
    assert Message.objects.filter(conversation__connector=connector).count() == 3


def test_fifty_runs_queue_in_arrival_order_and_no_more(reader, connector):
    with reader.lawfully() as feed, ThreadPoolExecutor(4) as pool:
        sent = list(
            pool.map(lambda number: reader.post("events", message_id=f"q{number}", text="Hi"), range(52))
        )
    refused = [response for response in sent if response.status_code != 202]
    assert [refusal(response) for response in refused] == [(429, "too_many_queued")] * 2
    assert refused[0].headers["Retry-After"]
    runs = Run.objects.filter(conversation__connector=connector).order_by("number")
    assert [(run.number, str(run.id)) for run in runs] == [
        (n, run["id"]) for n, run in enumerate(feed.state["runs"], 1)
    ]


def test_other_methods_and_paths_get_the_same_error_shape(reader):
    fetched = http.get(f"{reader.url}/generic/events")
    assert (refusal(fetched), fetched.headers["Allow"]) == ((405, "method_not_allowed"), "POST")
    assert refusal(post(reader, GOOD, path="event")) == (404, "not_found")
