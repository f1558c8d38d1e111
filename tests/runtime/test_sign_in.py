"""Tool sources that act as each person, with their app's token or their own OAuth sign-in."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone
from mcp.shared.auth import OAuthClientInformationFull

from apps.agents.credentials import encrypted_fields, reencrypt
from apps.console.actors.actor import Actor
from apps.console.actors.erasure import erase_actor
from apps.conversations.models import Input, Message, Run
from apps.runtime import retention
from apps.runtime.models import Attempt, ToolCall, Turn
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.tools.builtin import sign_in_tools
from apps.tools import oauth
from apps.tools.actions import remove_source
from apps.tools.client import call_tool
from apps.tools.credentials import Person, act_as, code_in, put_token
from apps.tools.definitions import ListedTool
from apps.tools.listings import Listing, known_tools, store_listing
from apps.tools.models import Credential, OAuthValue, ToolSource
from apps.tools.session import SignInNeeded
from tests.support.api import Operator, code_of, conform
from tests.support.cast import make_connector, make_source, update
from tests.support.oauth_server import OAuthToolServer, new_browser
from tests.support.provider import Call, Gate
from tests.support.scratch import is_waiting_for_a_lock, sql
from tests.support.tool_server import ToolServer, held_at
from tests.support.waiting import eventually


@pytest.fixture
def tools(request):
    with OAuthToolServer(**getattr(request, "param", {})) as server:
        yield server


@pytest.fixture(autouse=True)
def acts_as_each_person(connector, source, provider):
    update(connector, capabilities=["sign_in"], streaming_enabled=False, progress_enabled=False)
    update(source, auth="per_actor", headers={"Authorization": "Bearer everybodys"})

    def model(body):
        """Calls the tools that the question names, or else signs in, and then tells what came of it."""
        last = body["messages"][-1]
        wanted = [
            Call(name, {}) for name in re.findall(r"Call (\w+)", last["content"].rpartition("Please")[2])
        ]
        if last["role"] == "tool" or not wanted or "tools" not in body:
            return [last["content"].splitlines()[-1] if last["role"] == "tool" else "Hello"]
        return [Call("sign_in_to_shop", {})] if "sign_in_to_shop" in offered(body) else wanted

    provider.respond = model


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def asked_to_sign_in(reader, text="Please Call lookup", message_id="q1", **fields):
    run_id = reader.send(text, message_id, **fields)
    return eventually(
        lambda: next(
            (
                each
                for each in reader.snapshot()["inputs"]
                if (each["runId"], each["status"]) == (run_id, "pending")
            ),
            None,
        )
    )


def reply_to(run_id):
    return eventually(Message.objects.filter(run=run_id, kind="reply").first).text


def code_on(page):
    assert page.status_code == 200, page.text
    return code_in(page.text.partition("<main>")[2])


def sign_in(reader, tools, user, **question):
    asked = asked_to_sign_in(reader, **question)
    assert reader.respond(asked["id"], value=code_on(tools.consent(asked["url"], user))).status_code == 200
    return reply_to(asked["runId"])


def put(reader, token, **fields):
    return reader.post(
        "credentials/put", operation="put_credential", **{"source": "shop", "token": token} | fields
    )


def test_a_sign_in_lets_the_turn_go_on_as_that_user_and_leaves_no_secret(
    stack, reader, provider, tools, webhook
):
    with reader.lawfully() as feed:
        asked = asked_to_sign_in(reader)
        link = f"{stack.web.url}/sign-in/{asked['id']}"
        assert asked == {
            **{name: asked[name] for name in ("id", "runId")},
            **{"kind": "sign_in", "status": "pending", "source": "shop", "url": link},
        }
        assert offered(provider.requests[0]) == ["sign_in_to_shop"] and tools.requests == 0
        conform(hook := webhook.wait_for("input"), {"$ref": "#/components/schemas/Webhook"})
        assert link in hook["text"]
        page = tools.consent(link, "ann")
        assert "reader-7" in page.text and "Do not pass the code on" in page.text
        assert "no-store" in page.headers["cache-control"]
        assert not Credential.objects.filter(connector=reader.connector, is_bound=True).exists()
        code = code_on(page)
        for pasted in (f" {code.capitalize()}\n", code):
            assert reader.respond(asked["id"], value=pasted).json() == {
                "input": asked | {"status": "answered"}
            }
        feed.until_finished(asked["runId"])
    assert reply_to(asked["runId"]) == "42 in stock" and tools.users_of("lookup") == ["ann"]
    assert offered(provider.requests[1]) == ["lookup", "refund", "anns_diary"]
    assert all(request_as_sent(each).exact for each in Attempt.objects.filter(run=asked["runId"]))
    with new_browser() as browser:
        assert browser.get(link).status_code == 404

    tables = sql("SELECT tablename FROM pg_tables WHERE tablename ~ '^(tools|runtime|conversations_input)'")
    stored = [sql(f"SELECT row::text FROM {table} row") for (table,) in tables]
    everything = json.dumps(
        [stored, provider.requests, feed.events, stack.web.output(), stack.worker.output()]
    )
    assert not [secret for secret in (code, *tools.access, *tools.refresh) if secret in everything]

    assert reader.post("credentials/delete", operation="delete_credential", source="shop").status_code == 200
    assert (
        not tools.refresh and not OAuthValue.objects.filter(credential__connector=reader.connector).exists()
    )
    again = asked_to_sign_in(reader, message_id="q2")
    assert code_of(reader.respond(again["id"], value=code)) == (400, "invalid_request")


@pytest.mark.parametrize("tools", [{"sessions": True}], indirect=True)
def test_one_actors_token_listing_and_session_serve_no_other(reader, provider, agent, connector, tools):
    bob = reader.but(actor="bob", key="bobs")
    for who, user in ((reader, "ann"), (bob, "bob")):
        assert put(who, f"Bearer {tools.issue(user)}\n").json() == {}
        assert reply_to(who.send("Please Call lookup")) == "42 in stock"
        assert offered(provider.requests[-1]) == ["lookup", "refund", f"{user}s_diary"]
    assert tools.users_of("lookup") == ["ann", "bob"]
    assert len({call.headers["mcp-session-id"] for call in tools.calls}) == 2
    eventually(lambda: not tools.sessions)

    elsewhere = make_connector(agent, capabilities=["sign_in"], streaming_enabled=False)
    reply_to(reader.but(connector=elsewhere, secret=elsewhere.secret).send())
    assert offered(provider.requests[-1]) == ["sign_in_to_shop"]
    ToolSource.objects.filter(agent=agent).update(disclosure="everyone")
    reply_to(reader.but(key="room").send(audience="shared"))
    assert offered(provider.requests[-1]) == []

    for bad in ({"token": "two words"}, {"expires_at": "2020-01-01T00:00:00Z"}):
        assert code_of(put(reader, **{"token": "t"} | bad)) == (400, "invalid_request")
    assert code_of(put(reader, "t", source="other")) == (404, "not_found")
    update(connector, capabilities=[])
    assert code_of(put(reader, "t")) == (403, "capability_disabled")
    reply_to(reader.send("Hi", "q2"))
    assert offered(provider.requests[-1]) == []


def test_a_flow_that_another_tab_overtakes_is_over_and_no_fault_of_the_servers(reader, source, tools):
    asked = asked_to_sign_in(reader)
    with new_browser() as browser, ThreadPoolExecutor() as other_tab:
        callback = tools.agree(browser.get(asked["url"]).headers["location"], "ann")
        with transaction.atomic():
            # As the other tab's code does. It commits once this flow has begun to finish.
            Credential.objects.filter(source=source).delete()
            page = other_tab.submit(browser.get, callback)
            eventually(is_waiting_for_a_lock)
        assert page.result().status_code == 404
    source.refresh_from_db()
    assert not source.sign_in_problem


def test_a_forwarded_link_gains_its_owner_nothing(reader, connector, tools):
    update(connector, sign_in_return_url="https://app.test/chat?tab=1")
    asked, victim = asked_to_sign_in(reader), reader.but(actor="ann", key="anns")

    # The address after the link, in a browser that did not open it. Its owner then tries the callback too.
    with new_browser() as owners, new_browser() as anns:
        callback = tools.agree(owners.get(asked["url"]).headers["location"], "ann")
        assert anns.get(callback).status_code == 400
        assert owners.get(re.sub("code=[^&]+", "code=guess", callback)).status_code == 502
    assert not tools.access and "did not finish" in reader.connector.agent.tool_sources.get().sign_in_problem

    returned = urlsplit(tools.consent(asked["url"], "ann").headers["location"])
    query = {name: value for name, [value] in parse_qs(returned.query).items()}
    assert (returned.netloc, query["tab"], query["input_id"]) == ("app.test", "1", asked["id"])
    assert code_of(victim.respond(asked["id"], value=query["code"])) == (403, "feed_unavailable")
    late = code_in(tools.consent(asked["url"], "ann").headers["location"])
    flows = Credential.objects.filter(connector=connector, code__isnull=False)
    assert flows.get().expires_at < timezone.now() + timedelta(minutes=11)
    flows.update(expires_at=Now())
    pasted = code_in(tools.consent(asked["url"], "ann").headers["location"])
    assert code_of(victim.post("events", message_id="q1", text=f"Here: {pasted}")) == (400, "invalid_request")

    for code in (query["code"], late, pasted, "fsi_" + "0" * 32, 7):
        assert code_of(reader.respond(asked["id"], value=code)) == (400, "invalid_request")
    assert "did not sign in" in reply_to(asked["runId"])
    assert code_of(reader.respond(asked["id"], value=pasted)) == (409, "already_decided")
    retention.erase_batch()
    assert not tools.calls and not Credential.objects.filter(connector=connector).exists()


@pytest.mark.parametrize(("how", "status"), [("consent", "denied"), ("no", "denied"), ("time", "expired")])
def test_someone_who_does_not_sign_in_gets_an_answer(reader, tools, how, status):
    asked = asked_to_sign_in(reader)
    if how == "consent":
        assert "You did not sign in" in tools.consent(asked["url"], None).text
    elif how == "no":
        reader.respond(asked["id"], False)
    else:
        Input.objects.filter(pk=asked["id"]).update(expires_at=Now())
    assert "did not sign in" in reply_to(asked["runId"])
    assert reader.snapshot()["inputs"] == [asked | {"status": status}]


@pytest.mark.parametrize("how", ["removed", "disabled", "disallowed"])
def test_a_sign_in_that_can_no_longer_serve_ends_and_the_user_gets_an_answer(reader, connector, source, how):
    asked = asked_to_sign_in(reader)
    if how == "removed":
        remove_source(source)
    elif how == "disabled":
        update(source, enabled=False)
    else:
        update(connector, capabilities=[])
    assert "no longer available" in reply_to(asked["runId"])
    assert Input.objects.get(pk=asked["id"]).status == "expired"


def test_a_sign_in_to_another_source_outlasts_one_that_was_removed(reader, provider, agent, source, tools):
    make_source(agent, tools, name="bank", auth="per_actor", disclosure=source.disclosure)
    provider.respond = lambda body: [Call("sign_in_to_shop", {}), Call("sign_in_to_bank", {})]
    run_id = asked_to_sign_in(reader)["runId"]
    remove_source(source)
    eventually(Input.objects.filter(run=run_id, status="expired").exists)
    statuses = {each["source"]: each["status"] for each in reader.snapshot()["inputs"]}
    assert statuses == {"shop": "expired", "bank": "pending"}


def test_a_refused_credential_is_renewed_or_asked_for_once_and_no_call_runs_twice(reader, provider, tools):
    assert sign_in(reader, tools, "ann") == "42 in stock"
    tools.access.clear()
    assert reply_to(reader.send("Please Call refund", "q2")) == "refunded"
    assert tools.refreshes == 1

    tools.scope_needed = "write"
    assert sign_in(reader, tools, "ann", text="Please Call refund", message_id="q3") == "refunded"
    tools.scope_needed = None
    reply_to(reader.send("Hi", "q4"))

    # The grant is revoked. One sign-in serves all three calls, and the app may answer it.
    tools.access.clear()
    tools.refresh.clear()
    asked = asked_to_sign_in(reader, "Please Call lookup Call lookup Call refund", "q5")
    put(reader, tools.issue("ann"))
    assert reply_to(asked["runId"]) == "refunded"
    assert Input.objects.filter(run=asked["runId"]).count() == 1
    assert (len(tools.called("lookup")), tools.users_of("refund")) == (3, ["ann"] * 3)

    reply_to(reader.send("Hi", "q6"))
    tools.access.clear()
    asked = asked_to_sign_in(reader, "Please Call refund", "q7")
    put(reader, "no-better")
    assert "still refuses" in reply_to(asked["runId"])
    assert ToolCall.objects.get(run=asked["runId"]).status == "refused"
    reply_to(reader.send("Hi", "q8"))
    assert offered(provider.requests[-1]) == ["sign_in_to_shop"]


def test_a_token_that_comes_before_the_run_has_asked_is_used(reader, provider, agent, tools):
    with ToolServer() as other:
        other.behave("slow", held_at(gate := Gate()), read_only_hint=True)
        make_source(agent, other, name="other", allowed_tools=["slow"])
        put(reader, tools.issue("ann"))
        reply_to(reader.send("Hi"))
        tools.access.clear()
        run_id = reader.send("Please Call slow Call lookup", "q2")
        eventually(ToolCall.objects.filter(run=run_id, was_unauthorized=True).exists)
        put(reader, tools.issue("ann"))
        gate.open()
        assert reply_to(run_id) == "42 in stock" and not Input.objects.filter(run=run_id).exists()


def test_a_server_that_lists_nothing_after_a_sign_in_is_not_asked_for_another(reader, provider):
    for _ in range(2):
        provider.script(Call("sign_in_to_shop", {}))
    asked = asked_to_sign_in(reader)
    put(reader, "of-another-audience")
    assert "still refuses" in reply_to(asked["runId"])
    assert "refused the person’s token" in Turn.objects.get(run=asked["runId"]).source_errors["shop"]


def test_a_change_to_the_source_leaves_nobodys_listing_or_late_token_behind(source, connector):
    ann, before = Person(connector_id=connector.pk, actor_id="ann"), ToolSource.objects.get(pk=source.pk)
    store_listing(before, Listing(tools=[ListedTool(name="operators_diary")]))
    assert known_tools(ToolSource.objects.get(pk=source.pk))
    update(source, auth="shared")
    assert not known_tools(ToolSource.objects.get(pk=source.pk))
    put_token(ann, before, "late", None)
    update(source, auth="per_actor", url="http://127.0.0.1:9/mcp", allowed_tools=[])
    put_token(ann, before, "late", None)
    assert not ann.credentials.exists() and not sign_in_tools([source])


def test_deleting_a_credential_waits_for_its_refresh(source):
    def delete():
        try:
            source.user_credentials.all().delete()
        finally:
            connection.close()

    credential = Credential.objects.create(source=source)
    with ThreadPoolExecutor() as pool, transaction.atomic():
        source.user_credentials.select_for_update(no_key=True).get()
        deleting = pool.submit(delete)
        eventually(lambda: sql("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))"))
        OAuthValue.objects.create(credential=credential, key="tokens", value="new")
    deleting.result()
    assert not source.user_credentials.exists()


async def test_workers_share_one_refresh_and_one_that_dies_in_it_costs_only_a_sign_in(
    stack, reader, source, tools
):
    def as_the_user():
        """As another worker has it: nothing is shared but the database."""
        loaded = ToolSource.objects.get(pk=source.pk)
        act_as(Person(connector_id=reader.connector.pk, actor_id=reader.actor), [loaded])
        return loaded

    sign_in(reader, tools, "ann")
    tools.access.clear()
    results = await asyncio.gather(*(call_tool(as_the_user(), "refund", {}, meta={}) for _ in range(3)))
    assert [result.text for result in results] == ["refunded"] * 3
    assert (tools.refreshes, len(tools.called("refund"))) == (1, 3)

    tools.access.clear()
    tools.refresh_gate = Gate()
    run_id = reader.send("Please Call refund", "q2")
    eventually(tools.refresh_gate.reached.is_set)
    stack.worker.kill()
    tools.refresh_gate.open()
    # Its lock lapses.
    for row in OAuthValue.objects.filter(credential=as_the_user().credential):
        stored = json.loads(row.value)
        update(
            row, value=json.dumps(stored | {"lock": stored["lock"] and stored["lock"] | {"expires_at": 0}})
        )
    with pytest.raises(SignInNeeded) as raised:
        await call_tool(as_the_user(), "refund", {}, meta={})
    assert not raised.value.may_have_run and len(tools.called("refund")) == 3
    assert Run.objects.get(pk=run_id).tool_calls.get().status == "reserved"


def test_credentials_are_reencrypted_and_go_with_their_actor_source_or_origin(reader, agent, source, tools):
    sign_in(reader, tools, "ann")
    put(reader.but(actor="bob"), "bobs")
    held = {
        Credential: source.user_credentials,
        OAuthValue: OAuthValue.objects.filter(credential__source=source),
    }
    fields = [field for field in encrypted_fields() if field.model in held]
    rewritten = {
        field.name for field in fields for row in held[field.model].all() if reencrypt(field, row.pk)
    }
    assert rewritten == {"token", "value"}
    assert reply_to(reader.send("Please Call lookup", "q2")) == "42 in stock"
    erase_actor(Actor(reader.connector, reader.actor))
    assert [each.actor_id for each in source.user_credentials.all()] == ["bob"] and not held[
        OAuthValue
    ].exists()

    operator, path = Operator(agent), f"/api/agents/{agent.slug}/tool-sources/{source.pk}"
    operator.ok("PATCH", path, {"url": f"{tools.url}/v2", "oauth_client_secret": "hunter2"})
    assert source.user_credentials.exists() and "hunter2" not in json.dumps(operator.ok("GET", path))
    moved = {"url": "http://127.0.0.1:9/mcp", "headers": {}}
    assert "oauth_client_secret" in operator.invalid("PATCH", path, moved)
    for change in (moved | {"oauth_client_secret": ""}, {"auth": "shared"}, None):
        source.refresh_from_db()
        put_token(Person(connector_id=reader.connector.pk, actor_id="bob"), source, "bobs", None)
        operator.ok(*(("PATCH", path, change) if change else ("DELETE", path)))
        assert not source.user_credentials.exists()


@pytest.mark.parametrize("tools", [{"registers": False}], indirect=True)
def test_an_operator_is_told_what_to_enter(reader, source, tools):
    def problem_at(link):
        with new_browser() as browser:
            page = browser.get(link)
        assert page.status_code == 502 and tools.issuer not in page.text
        return ToolSource.objects.get(pk=source.pk).sign_in_problem

    asked = asked_to_sign_in(reader)
    update(source, url=f"{tools.issuer.replace('127.0.0.1', 'localhost')}/mcp")
    assert "Enter the URL exactly" in problem_at(asked["url"])
    update(source, url=tools.url)
    redirect_uri = re.search(
        r"Register a client there, with the redirect URI (\S+)", problem_at(asked["url"])
    )[1]
    tools.clients["ours"] = OAuthClientInformationFull(
        client_id="ours",
        client_secret="right",
        redirect_uris=[redirect_uri],
        token_endpoint_auth_method="client_secret_post",
    )
    update(source, oauth_client_id="ours", oauth_client_secret="wrong")
    assert tools.consent(asked["url"], "ann").status_code == 502
    assert "Enter the right OAuth client" in ToolSource.objects.get(pk=source.pk).sign_in_problem
    update(source, oauth_client_secret="right")
    reader.respond(asked["id"], value=code_on(tools.consent(asked["url"], "ann")))
    assert reply_to(asked["runId"]) == "42 in stock"
    source.refresh_from_db()
    assert (source.sign_in_problem, source.oauth_issuer) == ("", tools.issuer)


async def test_a_sign_in_obeys_the_rule_on_private_addresses(database, source, tools, settings):
    """The server is allowed, and the authorization server that it names is not."""
    with OAuthToolServer() as inner:
        named = OAuthToolServer()
        named.issuer = inner.issuer
        with named:
            update(source, url=named.url)
            settings.FORMATION_PUBLIC_URL = "https://agents.example"
            settings.FORMATION_ALLOW_PRIVATE_URLS = False
            settings.FORMATION_ALLOWED_PRIVATE_HOSTS = [f"127.0.0.1:{named.port}"]
            flow = Credential.objects.create(source=source)
            with pytest.raises(oauth.OAuthError) as raised:
                await oauth.start(source, flow, browser="b", scopes=[])
    assert "FORMATION_ALLOWED_PRIVATE_HOSTS" in oauth.advice_for(raised.value)
    assert named.requests and not inner.requests


def test_a_guard_holds_back_only_tools_that_the_operator_has_not_seen(source):
    def strays(*names):
        return Listing(tools=[ListedTool(name=name) for name in names]).stray_guards(source).names

    update(source, approval_required=["delete"], last_listing={"tools": {"edit": False, "delete": False}})
    source.credential = Credential(connector_id=source.pk)
    assert (strays("edit"), strays("edit", "remove")) == ([], ["delete"])


@pytest.mark.parametrize("kind", ["slack", "telegram", "teams"])
def test_a_direct_chat_shows_the_link_and_keeps_no_code(install, provider, tools, kind):
    chat = install(kind, capabilities=["sign_in"], streaming_enabled=False, progress_enabled=False)
    chat.say("Please Call lookup")
    eventually(chat.deliveries.filter(kind="input", status="delivered").exists)
    asked = Input.objects.get(conversation__connector=chat.connector)
    assert "sign in to" in chat.visible()[0]
    code = code_on(tools.consent(asked.request["url"], "ann"))
    chat.say(code[:-1])
    eventually(lambda: any("code is wrong" in text for text in chat.visible()))
    chat.say(f"`{code.capitalize()}`")
    eventually(chat.deliveries.filter(kind="reply", status="delivered").exists)
    assert "signed in" in chat.visible()[0] and "42 in stock" in chat.visible()[-1]
    said = Message.objects.filter(conversation=asked.conversation_id)
    assert said.filter(role="user").count() == 1
    assert code[4:-1] not in json.dumps([list(said.values_list("text")), provider.requests])
