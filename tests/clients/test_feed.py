"""Each case runs on both the Python client and the JavaScript client."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from datetime import datetime

import pytest

from formation_client import (
    ExpectedError,
    Formation,
    FormationError,
    Snapshot,
    Stream,
    Success,
    sign,
    verify_webhook,
)
from tests.clients import node
from tests.clients.scripted import (
    HANG,
    SECRET,
    Reply,
    delta,
    document,
    event,
    message,
    refusal,
    run,
    snapshot,
    stream,
)


def describe(call, outcome):
    match outcome:
        case Success(state) if call == "watch":
            return state
        case Success(Snapshot(state)):
            return f"snapshot {state['sequence']}"
        case Success(event):
            return f"event {event['sequence']}"
        case ExpectedError(error):
            return error.code
    return "failure"


def python(url, secret, silence, call, args, take):
    for posted in args.get("messages", []):
        if isinstance(posted.get("created_at"), dict):
            posted["created_at"] = datetime.fromisoformat(posted["created_at"]["native"])

    async def main():
        formation = Formation(url, "install", secret, silence=silence, backoff=0.01, on_failure=id)
        result = getattr(formation.conversation("support-42", actor_id="reader-7"), call)(**args)
        if not isinstance(result, Stream):
            return await result
        seen = []
        async with result:
            while len(seen) != take and (outcome := await anext(result, None)):
                seen.append(describe(call, outcome))
        return seen

    if call == "webhook":
        return verify_webhook(secret, args["headers"], args["body"].encode())
    return asyncio.run(main())


def javascript(**options):
    return json.loads(node.run("node", "test/call.js", json.dumps(options)))


@pytest.fixture(params=[python, javascript])
def call(request, scripted):
    def call(name, *replies, take=None, silence=30, url=scripted.url, secret=SECRET, **args):
        scripted.replies += replies
        try:
            return request.param(url=url, secret=secret, silence=silence, call=name, args=args, take=take)
        except FormationError as error:
            return {"raised": error.code}

    return call


def test_signing_matches_the_protocols_vector():
    body = b'{"operation":"snapshot_conversation","conversation_key":"support-42","actor_id":"reader-7"}'
    expected = "v1=af7a97d53287c833daac0e7e653b09a14b69776ce084a87d15e90cd397c03b89"
    assert sign(SECRET, 1800000000, body) == expected


def test_pasted_settings_work_and_a_page_request_is_passed_on(call, scripted):
    pasted = {"url": f" {scripted.url}/\r\n", "secret": f"{SECRET}\n"}
    assert call("snapshot", snapshot(3), limit=2, before="message:q", **pasted)["sequence"] == 3
    [request] = scripted.requests
    assert request.path == "/generic/conversations/snapshot"
    assert request.body == {
        "operation": "snapshot_conversation",
        "conversation_key": "support-42",
        "actor_id": "reader-7",
        "limit": 2,
        "before": "message:q",
    }


def test_a_close_or_a_cut_frame_resumes_from_the_last_whole_event(call, scripted):
    last = stream(event(3), event(4), HANG)
    seen = call("subscribe", snapshot(1), stream(event(2)), stream(event(3)[:-1]), last, take=4)
    assert seen == ["snapshot 1", "event 2", "event 3", "event 4"]
    assert scripted.cursors == ["snapshot", 1, 2, 2]
    assert last.left.wait(10)


@pytest.mark.parametrize(
    "trouble",
    [
        refusal(410, "cursor_expired"),
        stream(b"event: resnapshot\ndata: {}\n\n", HANG),
        stream(event(7), HANG),
    ],
    ids=["410", "control frame", "gap"],
)
def test_a_lost_cursor_takes_a_new_snapshot(call, scripted, trouble):
    seen = call("subscribe", trouble, snapshot(9), stream(event(9), event(10)), after=5, take=2)
    assert seen == ["snapshot 9", "event 10"]
    assert scripted.cursors == [5, "snapshot", 9]


def test_text_survives_any_split_and_crlf(call):
    text = "é😀\u2028\r\n"
    frame = delta(2, text).replace(b"\n", b"\r\n")
    trickle = [piece for byte in frame[-30:] for piece in (bytes([byte]), 0.002)]
    states = call("watch", snapshot(1, [message("")]), stream(frame[:-30], *trickle), take=2)
    assert states[-1]["messages"] == [message(text)]


def test_retry_after_is_honoured_and_each_try_is_signed_afresh(call, scripted):
    assert call("subscribe", refusal(429, "too_many_streams", "1"), stream(event(1)), after=0, take=1)
    first, second = scripted.requests
    assert second.at - first.at >= 1
    assert second.timestamp > first.timestamp


def test_repeated_trouble_backs_off_further_each_time(call, scripted):
    troubles = [refusal(503, "at_capacity"), Reply([b"<h1>Bad gateway"], 502), stream()] * 2
    assert call("subscribe", *troubles, stream(event(1)), after=0, take=1) == ["event 1"]
    waits = [later.at - earlier.at for earlier, later in itertools.pairwise(scripted.requests)]
    assert all(wait >= 0.004 * 2**failures for failures, wait in enumerate(waits[1:]))


def test_a_silent_link_is_dropped_and_heartbeats_keep_one_alive(call, scripted):
    silent = stream(HANG)
    beating = stream(*[0.05, b": heartbeat\n\n"] * 14, event(1))
    # The event comes later than the limit on each try. A machine that stalls may need several.
    assert call("subscribe", silent, *[beating] * 20, after=0, take=1, silence=0.5) == ["event 1"]
    assert silent.left.wait(10)
    assert set(scripted.cursors) == {0}


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (refusal(403, "feed_unavailable"), "feed_unavailable"),
        (Reply([], 302, {"Location": "/login"}), "unexpected_response"),
        (Reply([b"<h1>Welcome"], 200, {"Content-Type": "text/html"}), "unexpected_response"),
        (stream(b"event: formation.event\ndata: not json\n\n"), "failure"),
    ],
)
def test_what_retrying_cannot_mend_ends_the_subscription(call, scripted, reply, outcome):
    assert call("subscribe", stream(event(1)), reply, after=0) == ["event 1", outcome]
    assert scripted.cursors == [0, 1]


def test_a_delta_with_no_draft_takes_a_new_snapshot(call):
    states = call("watch", snapshot(1), stream(delta(2, "lo"), HANG), snapshot(2, [message("Hello")]), take=2)
    assert [state["messages"] for state in states] == [[], [message("Hello")]]


def test_a_limited_watch_reaches_back_to_the_message_being_answered(call, scripted):
    messages, runs = [message("Hi", "message:q"), message("Hel")], [run("running")]
    pages = snapshot(4, messages[1:], runs, hasMore=True), snapshot(4, messages, runs, hasMore=True)
    assert call("watch", *pages, limit=1, take=1)[0]["messages"] == messages
    assert [request.body["limit"] for request in scripted.requests] == [1, 2]


def test_a_limited_watch_looks_no_further_for_a_message_that_the_feed_lacks(call, scripted):
    runs = [run("completed"), run("running", "r2", "hidden")]
    assert call("watch", snapshot(4, [message("Hi", "message:q")], runs, hasMore=True), limit=1, take=1)
    assert len(scripted.requests) == 1


def test_the_end_of_a_connection_is_not_the_end_of_a_run(call):
    final = event(3, "message.upsert", message=message("Hello.", status="complete"))
    completed = event(4, "run.upsert", run=run("completed"))
    replies = snapshot(1, [message("He")], [run("running")]), stream(delta(2, "l")), stream(final, completed)
    assert call("reply", *replies, run_id="r") == "Hello."


@pytest.mark.parametrize(
    ("runs", "code"),
    [
        ([run("failed", error={"code": "truncated"})], "run_failed"),
        ([run("cancelled")], "run_cancelled"),
        ([], "run_not_found"),
    ],
)
def test_half_an_answer_is_never_returned_as_the_reply(call, runs, code):
    assert call("reply", *[snapshot(1, [message("Half")], runs)] * 2, run_id="r") == {"raised": code}


@pytest.mark.parametrize(
    ("reply", "code"),
    [(refusal(403, "feed_unavailable"), "feed_unavailable"), (stream(HANG), "run_not_found")],
)
def test_no_feed_is_told_from_an_empty_one(call, reply, code):
    assert call("reply", snapshot(0), snapshot(0), reply, run_id="r") == {"raised": code}


def test_there_is_no_reply_to_wait_for_while_paused(call):
    assert call("reply", run_id=None) == {"raised": "conversation_paused"}


def test_a_backend_posts_pauses_and_sends_as_the_app(call, scripted):
    dated = {"message_id": 7, "role": "staff", "text": "Hi", "author_name": "Ann"}
    batch = [dated | {"created_at": {"native": "2026-03-01T10:30:00+01:00"}}, {"role": "app", "text": "Note"}]
    assert call("post", refusal(503, "unavailable"), document({"posted": 2}), messages=batch) == {"posted": 2}
    assert call("pause", document({})) is call("resume", document({})) is None
    call("send", document({}, 202), text="Hi", role="app")
    first, repeat, pause, resume, send = [request.body for request in scripted.requests]
    assert first == repeat and first["messages"][1]["message_id"]
    moment = datetime.fromisoformat(first["messages"][0].pop("created_at"))
    assert moment == datetime.fromisoformat("2026-03-01T09:30:00Z")
    assert first["messages"][0] == dated | {"message_id": "7"}
    assert (pause["paused"], resume["paused"], send["role"]) == (True, False, "app")


def test_an_old_reply_is_found_beyond_the_newest_messages(call):
    replies = snapshot(90, hasMore=True), snapshot(90, [message("Old")], [run("completed")])
    assert call("reply", *replies, run_id="r") == "Old"


def test_a_send_whose_answer_is_lost_is_repeated_under_the_same_id(call, scripted):
    cut = Reply([b'{"run_id'], 202, {"Content-Type": "application/json"})
    sent = call("send", cut, refusal(503, "unavailable"), document({"run_id": "r"}, 202), text="Hi \ud83d")
    assert sent == {"run_id": "r"}
    first, *repeats = [request.body for request in scripted.requests]
    assert repeats == [first, first]
    assert first["text"] == "Hi \ud83d"


@pytest.mark.parametrize(("status", "code", "tries"), [(503, "unavailable", 6), (429, "too_many_queued", 1)])
def test_a_send_gives_up(call, scripted, status, code, tries):
    assert call("send", *[refusal(status, code)] * 9, text="Hi") == {"raised": code}
    assert len(scripted.requests) == tries


def test_stop_cancels_the_unfinished_runs_newest_first(call, scripted):
    runs = [run("completed", "a"), run("running", "b"), run("queued", "c")]
    assert len(call("stop", snapshot(5, runs=runs), document({}, 202), document({}, 202))) == 2
    assert [request.body["run_id"] for request in scripted.requests[1:]] == ["c", "b"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {"text": "é"}),
        ({"age": 400}, {"raised": "stale_timestamp"}),
        ({"direction": "in"}, {"raised": "invalid_signature"}),
        ({"body": '{"text": "e"}'}, {"raised": "invalid_signature"}),
        ({"signature": "v1=é"}, {"raised": "invalid_signature"}),
    ],
)
def test_only_a_fresh_webhook_from_formation_is_accepted(call, change, expected):
    body, timestamp = '{"text": "é"}', str(int(time.time()) - change.get("age", 0))
    signature = sign(SECRET, timestamp, body.encode(), direction=change.get("direction", "out"))
    headers = {"X-Mesh-Timestamp": timestamp, "x-mesh-signature": change.get("signature", signature)}
    assert call("webhook", headers=headers, body=change.get("body", body)) == expected


async def test_a_close_at_any_moment_of_connecting_hangs_up(scripted):
    scripted.replies += [stream(HANG) for _ in range(60)]
    scripted.handle_error = lambda *request: None  # Some requests are cut short, as intended.
    async with Formation(scripted.url, "install", SECRET) as formation:
        for head_start in range(60):
            subscription = formation.conversation("k", actor_id="a").subscribe(after=0)
            read = asyncio.ensure_future(anext(subscription))
            for _ in range(head_start):
                await asyncio.sleep(0)
            await asyncio.wait_for(subscription.aclose(), 10)
            with suppress(StopAsyncIteration):
                await read
    assert scripted.requests
    assert await asyncio.to_thread(scripted.all_hung_up)
