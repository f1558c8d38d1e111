import asyncio
import json
from types import SimpleNamespace

import pytest
from django.test import AsyncRequestFactory, RequestFactory

from formation_client import BlockingFormation, ag_ui
from formation_client import django as views
from tests.clients.scripted import (
    HANG,
    SECRET,
    delta,
    document,
    event,
    message,
    refusal,
    run,
    snapshot,
    stream,
)

USER = SimpleNamespace(pk=7, is_authenticated=True, get_username=lambda: "reader")
SUBSCRIBE = {"operation": "stream", "after_sequence": 0}
RESUME = {"threadId": "k", "runId": "client-run", "messages": []}


@pytest.fixture(autouse=True)
def connections_may_be_closed(django_db_blocker):
    with django_db_blocker.unblock():
        yield


@pytest.fixture
def formation(scripted):
    with BlockingFormation(scripted.url, "install", SECRET, backoff=0.01) as formation:
        yield formation


@pytest.fixture
def post(formation, scripted):
    def post(body, *replies, view=views.ProxyView, user=USER, factory=RequestFactory):
        scripted.replies += replies
        request = factory().post("/", body, content_type="application/json")
        request.user = user
        return view.as_view(formation=formation)(request, **({"key": "k"} if view is views.ProxyView else {}))

    return post


def error_of(response):
    return response.status_code, json.loads(response.content)["error"]["code"]


def events_of(chunks):
    frames = b"".join(chunks).decode().split("\n\n")
    return [json.loads(frame.removeprefix("data: ")) for frame in frames if frame.startswith("data: ")]


def test_the_actor_comes_from_the_login_whatever_the_browser_says(post, scripted):
    chosen = {"actor_id": "8", "conversation_key": "8:k", "actor_name": "other", "audience": "shared"}
    response = post({"operation": "send", "message_id": "q", "text": "Hi", **chosen}, document({}, 202))
    assert response.status_code == 202
    assert scripted.requests[0].body == {
        "message_id": "q",
        "text": "Hi",
        "conversation_key": "7:k",
        "actor_id": "7",
        "actor_name": "reader",
    }


@pytest.mark.parametrize(("view", "body"), [(views.ProxyView, SUBSCRIBE), (views.AgUiView, RESUME)])
def test_an_anonymous_user_reaches_nothing(post, scripted, view, body):
    response = post(body, view=view, user=SimpleNamespace(is_authenticated=False))
    assert (error_of(response), scripted.requests) == ((401, "unauthenticated"), [])


@pytest.mark.parametrize(
    ("view", "body"),
    [
        (views.ProxyView, "{"),
        (views.ProxyView, "[]"),
        (views.ProxyView, {"operation": ["stream"]}),
        (views.AgUiView, {"threadId": "k"}),
        (views.AgUiView, RESUME | {"messages": [{"role": "user"}]}),
        (
            views.AgUiView,
            RESUME | {"messages": [{"id": "q", "role": "user", "content": [{"type": "image"}]}]},
        ),
    ],
)
def test_a_bad_body_is_refused_before_anything_is_sent(post, scripted, view, body):
    assert (error_of(post(body, view=view)), scripted.requests) == ((400, "invalid_request"), [])


def test_a_refusal_keeps_its_status_code_and_retry_after(post):
    response = post(SUBSCRIBE, refusal(429, "too_many_streams", "3"))
    assert (error_of(response), response["Retry-After"]) == ((429, "too_many_streams"), "3")


def test_under_wsgi_events_are_not_buffered_and_the_end_of_the_response_hangs_up(post, scripted):
    response = post(SUBSCRIBE, stream(0.05, event(1), HANG))
    assert any(event(1) in chunk for chunk in response)
    assert response["X-Accel-Buffering"] == "no"
    response.close()
    assert scripted.all_hung_up()


def test_under_asgi_a_cancelled_read_hangs_up(post, scripted):
    response = post(SUBSCRIBE, stream(HANG), factory=AsyncRequestFactory)

    async def leave():
        chunks = aiter(response)
        assert await anext(chunks) == b": open\n\n"
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(chunks), 0.1)

    asyncio.run(leave())
    assert scripted.all_hung_up()


def test_a_response_that_is_never_read_hangs_up(post, scripted, monkeypatch):
    monkeypatch.setattr(views, "UNREAD_SECONDS", 0.05)
    assert post(SUBSCRIBE, stream(HANG)).status_code == 200
    assert scripted.all_hung_up()


def test_ag_ui_shows_lost_access_as_an_error(post):
    replies = snapshot(1, [message("He")], [run("running")]), refusal(403, "feed_unavailable")
    last = events_of(post(RESUME, *replies, view=views.AgUiView))[-1]
    assert (last["type"], last["code"]) == ("RUN_ERROR", "feed_unavailable")


def test_ag_ui_keeps_a_quiet_response_alive_and_never_ends_it_without_saying_why(
    post, formation, monkeypatch
):
    monkeypatch.setattr(ag_ui, "HEARTBEAT_SECONDS", 0.05)
    chunks = iter(post(RESUME, snapshot(1, runs=[run("waiting_input")]), stream(HANG), view=views.AgUiView))
    assert b": heartbeat\n\n" in chunks
    formation.close()
    assert events_of(chunks)[-1]["code"] == "interrupted"


def test_ag_ui_sends_progress_and_deltas_as_text_and_takes_a_snapshot_only_to_replace(post):
    feed = stream(
        event(2, "message.upsert", message=message("Looking", "progress:1", "complete")),
        event(3, "message.upsert", message=message("")),
        delta(4, "Dra"),
        delta(5, "ft"),
        event(6, "message.upsert", message=message("Final", status="complete")),
        event(7, "run.upsert", run=run("completed")),
    )
    events = events_of(post(RESUME, snapshot(1, runs=[run("running")]), feed, view=views.AgUiView))
    assert [each.get("delta") or each["type"].rpartition("_")[2] for each in events] == [
        *["STARTED", "SNAPSHOT", "START", "Looking", "END"],
        *["START", "Dra", "ft", "END", "SNAPSHOT", "FINISHED"],
    ]
    assert [each["content"] for each in events[-2]["messages"]] == ["Looking", "Final"]
