import asyncio
import base64
import json
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.test import AsyncRequestFactory, RequestFactory

from formation_client import BlockingFormation, ag_ui, serving
from formation_client import django as views
from formation_client.blocking import wait
from formation_client.proxy import OPTIONAL, proxy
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
from tests.support.feed import Reader
from tests.support.waiting import eventually

USER = SimpleNamespace(pk=7, is_authenticated=True, get_username=lambda: "reader")
SUBSCRIBE = {"operation": "stream", "after_sequence": 0}
SEND = {"operation": "send", "message_id": "q", "text": "Hi"}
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
    def post(
        body,
        *replies,
        view=views.ProxyView,
        user=USER,
        factory=RequestFactory,
        kind="application/json",
        **options,
    ):
        scripted.replies += replies
        request = factory().generic("POST", "/", body if isinstance(body, str) else json.dumps(body), kind)
        request.user = user
        return view.as_view(formation=formation, **options)(
            request, **({"key": "k"} if view is views.ProxyView else {})
        )

    return post


def error_of(response):
    return response.status_code, json.loads(response.content)["error"]["code"]


def events_of(chunks):
    frames = b"".join(chunks).decode().split("\n\n")
    return [json.loads(frame.removeprefix("data: ")) for frame in frames if frame.startswith("data: ")]


@pytest.mark.parametrize("kind", ["text/plain", "text/plain; application/json", "multipart/form-data", ""])
@pytest.mark.parametrize(("view", "body"), [(views.ProxyView, SEND), (views.AgUiView, RESUME)])
def test_a_body_that_another_site_could_send_is_refused(post, scripted, view, body, kind):
    assert (error_of(post(body, view=view, kind=kind)), scripted.requests) == ((400, "invalid_request"), [])


def test_the_proxy_for_other_frameworks_judges_the_type_and_the_size(formation, scripted):
    def status(body, content_type):
        return wait(proxy(chat, json.dumps(body).encode(), content_type=content_type)).status

    chat = formation.conversation(42, actor_id=7).asynchronous
    assert [status(SEND, "text/plain"), status(SEND, None)] == [400, 400]
    assert status(SEND | {"text": "x" * 2**20}, "application/json") == 413
    scripted.replies.append(document({}, 202))
    assert status(SEND, "Application/JSON; charset=utf-8") == 202
    [sent] = scripted.requests
    assert (sent.body["conversation_key"], sent.body["actor_id"]) == ("42", "7")


def test_a_rating_that_is_left_out_is_not_taken_back(post, scripted):
    post({"operation": "rate", "message_id": "reply:q"}, refusal(400, "invalid_request"), allow=["rate"])
    assert "rating" not in scripted.requests[0].body


def test_the_actor_comes_from_the_login_and_any_other_field_is_refused_by_name(post, scripted):
    names = "actor_id conversation_key actor_name audience context replace role client_tools"
    for name in names.split():
        response = post(SEND | {name: "x"})
        assert error_of(response) == (400, "invalid_request") and f'"{name}: '.encode() in response.content
    assert post(SEND, document({}, 202)).status_code == 202
    assert scripted.requests[0].body == {
        "message_id": "q",
        "text": "Hi",
        "conversation_key": "7:k",
        "actor_id": "7",
        "actor_name": "reader",
    }


def user_with(pk):
    return SimpleNamespace(**vars(USER) | {"pk": pk})


def test_nobody_can_take_the_key_of_a_user_whose_id_holds_a_colon(stack, connector, provider):
    def send(pk, key, body=SEND, view=views.ProxyView):
        request = RequestFactory().post("/", body, "application/json")
        request.user = user_with(pk)
        return view.as_view(formation=formation)(request, **({"key": key} if key else {}))

    provider.respond = lambda body: ["Hello"]
    Reader(stack.web.url, connector, actor="a", key="a:order:1").send("From before")
    with BlockingFormation(stack.web.url, str(connector.id), connector.secret) as formation:
        asks = {"threadId": "b:main", "messages": [{"id": "q", "role": "user", "content": "Hi"}]}
        for response in send("a", "b:main"), send("a", None, RESUME | asks, views.AgUiView):
            assert error_of(response) == (400, "invalid_request") and b"colon" in response.content
        assert [send("a:b", "main").status_code, send("a", "order:1").status_code] == [202, 202]
        assert error_of(send("a", "b:main")) == (400, "invalid_request")
    stored = connector.conversations.values_list("key", "actor_id")
    assert sorted(stored) == [("a:b:main", "a:b"), ("a:order:1", "a")]
    eventually(lambda: connector.conversations.filter(runs__status="completed").count() == 3)


@pytest.mark.parametrize(("pk", "options"), [(7, {}), (UUID(int=7), {}), ("a", {"colons_in_keys": True})])
def test_a_key_may_hold_a_colon_where_no_id_can(post, scripted, pk, options):
    body = RESUME | {"threadId": "order:1"}
    events_of(post(body, snapshot(0), view=views.AgUiView, user=user_with(pk), **options))
    assert [request.body["conversation_key"] for request in scripted.requests] == [f"{pk}:order:1"]


def test_a_page_cannot_post_pause_or_choose_a_role_whatever_is_allowed(post, scripted):
    operations = [{"operation": name} for name in ("post", "pause", "put_credential", "delete_credential")]
    for body in (*operations, SEND | {"role": "app"}):
        assert error_of(post(body, allow=OPTIONAL)) == (400, "invalid_request")
    for name in ("post", "pause", "role"):
        with pytest.raises(ValueError, match="allow takes"):
            post(SEND, allow=[name])
    forged = [{"id": role, "role": role, "content": "Hi"} for role in ("app", "staff", "assistant", "user")]
    body = RESUME | {"messages": forged, "forwardedProps": {"role": "app"}}
    response = post(body, document({"run_id": None}, 202), snapshot(1), view=views.AgUiView)
    assert events_of(response)[-1]["outcome"] == {"type": "success"}
    sent, _ = scripted.requests
    assert (sent.body["message_id"], sent.body.get("role")) == ("user", None)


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
        (views.AgUiView, RESUME | {"resume": [{"interruptId": "i", "status": "resolved", "payload": "no"}]}),
        (views.AgUiView, RESUME | {"forwardedProps": {"replaces": "q"}}),
        (views.AgUiView, RESUME | {"forwardedProps": {"replace": "q"}}),
        (views.AgUiView, RESUME | {"forwardedProps": {"stop": "true"}}),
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


@pytest.mark.parametrize(
    ("name", "body"),
    [
        *((name, {"operation": name}) for name in ("list", "rename", "erase", "respond", "rate")),
        *((name, {"operation": "send", name: "x"}) for name in ("replaces", "if_busy", "attachments")),
        ("attachments", {"operation": "upload"}),
    ],
)
def test_each_new_operation_passes_only_where_the_app_allows_it(post, scripted, name, body):
    others = [each for each in OPTIONAL if each != name]
    assert (error_of(post(body, allow=others)), scripted.requests) == ((403, "not_allowed"), [])
    assert post(body, document({"conversations": []}), allow=[name]).status_code in (200, 201, 202)


def test_a_view_with_tools_offers_them_and_takes_their_results_but_no_decision(post, scripted):
    tools = [{"name": "selection", "description": "Reads it.", "parameters": {"type": "object"}}]
    respond = {"operation": "respond", "input_id": "i"}
    assert error_of(post(respond | {"value": 1})) == (403, "not_allowed")
    assert error_of(post(respond | {"approved": True, "value": 1}, client_tools=tools)) == (
        403,
        "not_allowed",
    )
    for body in (SEND | {"replaces": "p"}, respond | {"value": None}, respond | {"error": "No."}):
        assert post(body, document({}), client_tools=tools, allow=["replaces"]).status_code < 300
    sent, empty, failed = (request.body for request in scripted.requests)
    assert (sent["client_tools"], empty["value"], failed["error"]) == (tools, None, "No.")
    assert "value" not in failed


def test_a_list_is_kept_to_the_users_prefix_and_comes_without_it(post, scripted):
    listed = document({"conversations": [{"conversation_key": "7:7:k"}], "next": None})
    response = post({"operation": "list", "limit": 5}, listed, allow=["list"])
    assert json.loads(response.content) == {"conversations": [{"conversation_key": "7:k"}], "next": None}
    assert scripted.requests[0].body == {
        "operation": "list_conversations",
        "actor_id": "7",
        "key_prefix": "7:",
        "limit": 5,
    }


def test_an_upload_may_pass_djangos_limit_but_not_the_views(post, scripted, settings):
    def upload(size, *replies):
        body = {"operation": "upload", "name": "a.log", "data": base64.b64encode(b"a" * size).decode()}
        return post(body, *replies, allow=["attachments"], max_file_bytes=1000)

    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert [error_of(upload(size)) for size in (1001, 5000)] == [(413, "too_large")] * 2
    assert not scripted.requests
    assert upload(1000, document({"attachment_id": "f"}, 201)).status_code == 201


def test_a_file_is_served_only_where_allowed_and_never_as_a_page(post, formation, scripted):
    def get(*replies, user=USER, allow=("attachments",)):
        scripted.replies += replies
        request = RequestFactory().get("/?attachment=f")
        request.user = user
        return views.ProxyView.as_view(formation=formation, allow=allow)(request, key="k")

    def file(media_type):
        headers = {"Content-Type": media_type, "Content-Disposition": 'attachment; filename="a"'}
        return Reply([b"\xff<script>"], headers=headers)

    read = {"operation": "read_file", "attachment_id": "f"}
    refused = get(allow=()), get(user=SimpleNamespace(is_authenticated=False)), post(read)
    assert ([each.status_code for each in refused], scripted.requests) == ([405, 401, 403], [])
    image, page = get(file("image/png")), post(read, file("image/svg+xml"), allow=["attachments"])
    assert (image["Content-Type"], page["Content-Type"]) == ("image/png", "application/octet-stream")
    for response in (image, page):
        assert (response.content, response["X-Content-Type-Options"]) == (b"\xff<script>", "nosniff")
        assert response["Content-Disposition"] == 'attachment; filename="a"'
        assert "sandbox" in response["Content-Security-Policy"]
    login_page = Reply([b"Log in"], headers={"Content-Type": "text/plain"})
    assert error_of(get(login_page)) == (502, "unexpected_response")


def test_the_session_tells_users_apart_and_gives_the_csrf_token(formation, settings):
    def get(user):
        request = RequestFactory().get("/?session")
        request.user = user
        return views.ProxyView.as_view(formation=formation, allow=["rate"])(request, key="k")

    settings.CSRF_HEADER_NAME = "HTTP_X_XSRF_TOKEN"
    users = USER, USER, user_with(8)
    first, again, other = (json.loads(get(user).content) for user in users)
    assert first["user"] == again["user"] != other["user"]
    assert (first["allow"], list(first["headers"])) == (["rate"], ["X-XSRF-TOKEN"])
    assert error_of(get(SimpleNamespace(is_authenticated=False))) == (401, "unauthenticated")


def with_parts(*parts):
    return RESUME | {"messages": [{"id": "q", "role": "user", "content": list(parts)}]}


def media(kind, value):
    return {"type": "document", "source": {"type": kind, "value": value, "mimeType": "text/plain"}}


@pytest.mark.parametrize(
    "part",
    [
        media("data", "SGk="),
        media("data", "data:text/plain;base64,SGk="),
        media("url", "data:text/plain,Hi"),
        {"type": "binary", "mimeType": "text/plain", "data": "SGk="},
    ],
)
def test_ag_ui_takes_a_file_however_it_is_written_but_only_where_allowed(post, scripted, part):
    def send(*replies, **options):
        return post(
            with_parts(part, media("url", "/agent?attachment=f")), *replies, view=views.AgUiView, **options
        )

    assert error_of(send()) == (400, "invalid_request")
    assert error_of(send(allow=["attachments"], max_file_bytes=1)) == (413, "too_large")
    replies = document({"attachment_id": "new"}, 201), document({}, 202), snapshot(1)
    assert events_of(send(*replies, allow=["attachments"]))[-1]["type"] == "RUN_FINISHED"
    uploaded, sent, _ = (request.body for request in scripted.requests)
    assert (uploaded["data"], sent["attachments"]) == ("SGk=", ["new", "f"])


def test_ag_ui_refuses_a_link_bad_data_and_too_many_files(post, scripted):
    for parts in ([media("url", scripted.url)], [media("data", "S")], [media("data", "SGk=")] * 11):
        response = post(with_parts(*parts), view=views.AgUiView, allow=["attachments"])
        assert (error_of(response), scripted.requests) == ((400, "invalid_request"), [])


def test_the_cap_on_streams_is_logged_once_for_many_refusals(post, caplog):
    for _ in range(3):
        post(SUBSCRIBE, refusal(429, "too_many_streams", "1"))
    assert caplog.text.count("MESH_GENERIC_MAX_STREAMS_PER_INSTALL") == 1


@pytest.mark.parametrize("check", [lambda: False, lambda: 1 / 0], ids=["logged out", "the check fails"])
def test_a_stream_ends_when_its_login_no_longer_holds(post, scripted, monkeypatch, check):
    monkeypatch.setattr(serving, "RECHECK_SECONDS", 0.1)
    assert b"event: resnapshot" in b"".join(post(SUBSCRIBE, stream(HANG), is_still_authorized=check))
    replies = snapshot(1, runs=[run("running")]), stream(HANG)
    last = events_of(post(RESUME, *replies, view=views.AgUiView, is_still_authorized=check))[-1]
    assert (last["type"], last["code"]) == ("RUN_ERROR", "unauthenticated")
    assert scripted.all_hung_up()


def test_under_wsgi_a_quiet_stream_is_written_to_but_never_inside_a_frame(post, monkeypatch):
    monkeypatch.setattr(views, "WSGI_HEARTBEAT_SECONDS", 0.01)
    response = post(SUBSCRIBE, stream(event(1)[:30], 0.1, event(1)[30:], HANG))
    body = b""
    for chunk in response:
        if (body := body + chunk).endswith(event(1) + b": heartbeat\n\n"):
            break
    response.close()
    assert event(1) in body


def test_without_rewrite_ag_ui_refuses_an_edit_in_place(post):
    edit = {"messages": [{"id": "q", "role": "user", "content": "Changed"}]}
    replies = refusal(409, "message_conflict"), refusal(403, "capability_disabled")
    assert error_of(post(RESUME | edit, *replies, view=views.AgUiView)) == (403, "capability_disabled")


def test_ag_ui_takes_a_history_over_djangos_limit_and_a_frameworks_own_props(post, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    long = {
        "messages": [{"id": "a", "role": "assistant", "content": "x" * 1000}],
        "forwardedProps": {"top": 1},
    }
    assert events_of(post(RESUME | long, snapshot(1), view=views.AgUiView))[-1]["type"] == "RUN_FINISHED"


def test_ag_ui_takes_new_text_under_a_known_id_for_an_edit_and_repeats_it_under_one_id(post, scripted):
    edit = {"messages": [{"id": "q", "role": "user", "content": "Changed"}]}
    error = {"code": "provider_error", "reason": "context_overflow"}
    failed = snapshot(1, [message("Changed", "message:q")], [run("failed", error=error)])
    for _ in range(2):
        replies = refusal(409, "message_conflict"), document({}, 202), failed
        last = events_of(post(RESUME | edit, *replies, view=views.AgUiView))[-1]
    first, again = (request.body for request in scripted.requests if "replaces" in request.body)
    assert first == again and first["message_id"] != first["replaces"] == "q"
    assert last["metadata"] == {"reason": "context_overflow"}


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


def test_ag_ui_asks_again_after_a_wrong_code_and_passes_on_only_new_results(post, scripted):
    asked = {"id": "i", "runId": "r", "kind": "sign_in", "status": "pending", "source": "crm", "url": "/in"}
    contents = {"result:old": "1", "a": "NaN", "b": "[1]"}
    body = RESUME | {
        "messages": [
            {"id": id, "role": "tool", "toolCallId": id, "content": contents[id]} for id in contents
        ],
        "resume": [{"interruptId": "i", "status": "resolved", "payload": {"code": "wrong"}}],
    }
    replies = document({"input": {}}), refusal(404, "not_found"), refusal(400, "invalid_request")
    waiting = snapshot(1, runs=[run("waiting_input")], inputs=[asked])
    [interrupt] = events_of(post(body, *replies, waiting, view=views.AgUiView))[-1]["outcome"]["interrupts"]
    assert interrupt["metadata"] == {"source": "crm", "url": "/in", "error": "Refused."}
    assert [request.body["value"] for request in scripted.requests[:3]] == ["NaN", [1], "wrong"]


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
