"""Reading a conversation's messages, and exporting and erasing one person."""

import json
import random
from base64 import b64decode
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.utils import timezone
from playwright.sync_api import expect

from apps.connectors.actions import remove_connector
from apps.console.actors.export import ExportSerializer
from apps.conversations.models import Conversation, Run
from apps.runtime.models import Attempt
from apps.streaming.actions import drop_feed
from formation.admin.display import url_of
from tests.console.operators import log_in, press
from tests.support.api import Operator, code_of, conform, documented_body, history
from tests.support.cast import make_agent, make_connector, unique, update
from tests.support.feed import http
from tests.support.ledger import make_run
from tests.support.provider import Call, Gate, HttpError, Reasoning
from tests.support.waiting import PATIENCE, eventually


def tables_with(*needles):
    """Reads every table that Postgres has, so that a new one is covered without being listed here."""
    forms = [form for needle in needles for form in (needle, needle.encode().hex())]
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(
                f'SELECT FROM "{table}" stored WHERE stored::text LIKE ANY (%s) LIMIT 1',
                [[f"%{form}%" for form in forms]],
            )
            found |= {table} if cursor.rowcount else set()
    return found


class Api(Operator):
    def __init__(self, stack, agent):
        super().__init__(agent)
        self.base, self.url = f"/api/agents/{agent.slug}", stack.web.url

    def export(self, connector, actor_id):
        response = http.get(
            f"{self.url}{self.base}/actors/export",
            params={"connector_id": str(connector.pk), "actor_id": actor_id},
            headers={"Authorization": f"Bearer {self.token}"},
        )
        conform(response.json(), documented_body("GET", response.url.path, 200))
        assert list(response.json()) == list(ExportSerializer().fields)
        return response.json()

    def erase(self, connector, actor_id):
        named = {"connector_id": str(connector.pk), "actor_id": actor_id}
        return self.ok("POST", f"{self.base}/actors/erase", named)


@pytest.fixture
def api(stack, agent):
    return Api(stack, agent)


def texts(messages):
    return [message["text"] for message in messages]


def finished(run_id):
    return eventually(Run.objects.filter(pk=run_id, finished_at__isnull=False).first)


def test_an_actor_is_exported_whole_and_then_is_in_no_table(
    api, stack, reader, provider, source, tools, webhook
):
    mark, connector = unique("mark"), reader.connector
    update(connector, capabilities=["attachments", "confirm", "history", "rewrite"], commands_enabled=True)
    update(source, disclosure="everyone", confirmation_required=["refund"])
    tools.behave("refund", lambda query: f"{mark} result")
    ada = reader.but(actor=f"{mark}-id", key=f"{mark}-key")
    ada_in_group, bob = ada.but(key="group"), reader.but(actor="bob", key="group")
    named = {"actor_name": f"{mark} name", "context": {"plan": f"{mark} context"}}
    sent, shown, unsent = (
        where.attach(f"{mark}.txt", f"{mark} file".encode())
        for where in (ada, ada_in_group, ada.but(key="new"))
    )

    # In private: an edit, a confirmed call, a rating, a title and an answer that was stopped.
    provider.script(f"{mark} replaced")
    finished(ada.send(f"{mark} typo", "q0"))
    provider.script(Reasoning(f"{mark} thought"), Call("refund", {"query": f"{mark} argument"}))
    provider.script(f"{mark} refunded")
    refund = ada.send(f"{mark} refund", "q1", replaces="q0", attachments=[sent], **named)
    ada.respond(eventually(lambda: ada.snapshot()["inputs"])[0]["id"], True)
    finished(refund)
    ada.rate("reply:q1", "down", comment=f"{mark} comment")
    ada.post("conversations/rename", operation="rename_conversation", title=f"{mark} title")
    provider.script(Call("begin_answer", {}))
    provider.script(f"{mark} stopped", Gate())
    with ada.subscribe() as feed:
        stopped = ada.send(f"{mark} more", "q2")
        feed.until_text("reply:q2", f"{mark} stopped")
    ada.cancel(stopped)
    update(connector.conversations.get(), revoked=True)

    # In a group, where later runs repeat her words in private, and she is being answered with Bob next in line.
    provider.script(f"{mark} in public")
    provider.script(HttpError(400, f"Could not read: {mark} hello"))
    provider.script(f"<think>She said: {mark} hello</think>", "Hi Bob")
    provider.script(answering := Gate())
    provider.script("Still here")
    ada_in_group.send(f"{mark} hello", "g1", audience="shared", attachments=[shown], **named)
    refused = finished(bob.send("From Bob", "g2", audience="shared"))
    # As release 0.1.0 stored it.
    Attempt.objects.filter(run=refused).update(request={"messages": [f"{mark} hello"]})
    bob.send("Again", "g3", audience="shared")
    ada_in_group.send(f"{mark} last", "g4", audience="shared")
    waiting = bob.send("And me?", "g5", audience="shared")
    assert answering.reached.wait(PATIENCE)
    namesake = make_run(make_connector(connector.agent), actor="bob")

    exported = api.export(connector, ada.actor)
    private, shared = exported["conversations"]
    assert texts(private["messages"]) == [
        f"{mark} {word}" for word in ("refund", "refunded", "more", "stopped")
    ]
    assert texts(shared["messages"]) == [f"{mark} {word}" for word in ("hello", "in public", "last")]
    assert [each["messages"][0]["files"][0]["attachment_id"] for each in (private, shared)] == [sent, shown]
    assert [(file["attachment_id"], b64decode(file["data"]).decode()) for file in exported["files"]] == [
        (id, f"{mark} file") for id in (sent, shown, unsent)
    ]
    for word in ("name", "context", "argument", "comment", "title"):
        assert f"{mark} {word}" in json.dumps(private), word
    for theirs in ("Bob", "thought", "result"):
        assert theirs not in json.dumps(exported)
    assert {"runtime_turn", "streaming_event", "streaming_feedinput"} < tables_with(mark)

    assert sum(day["runs"] for day in exported["usage"]) == 5
    spent = api.ok("GET", f"{api.base}/usage?by=actor")["results"]

    counts = {
        "messages": 4,
        "private_conversations": 1,
        "shared_conversations": 1,
        "files": 3,
        "ignored_messages": 0,
    }
    assert api.erase(connector, ada.actor) == counts
    assert finished(waiting).status == "completed" and mark not in json.dumps(provider.requests[-1])
    assert tables_with(mark) == set() and mark not in stack.logs()
    nameless = api.ok("GET", f"{api.base}/usage?by=actor")["results"][0]
    assert {**nameless, "key": ada.actor} in spent and nameless["key"] is None
    group = connector.conversations.get()
    left = api.ok("GET", f"{api.base}/conversations/{group.pk}/messages")["results"]
    assert sorted(texts(left)) == ["Again", "And me?", "From Bob", "Hi Bob", "Still here"]
    assert api.erase(connector, ada.actor) == dict.fromkeys(counts, 0)
    assert api.export(connector, ada.actor)["conversations"] == []
    assert (
        sorted(history(connector), key=str)
        == [(api.user, "Erased an actor. (API)")] * 2 + [(api.user, "Exported an actor. (API)")] * 2
    )

    api.erase(connector, "bob")
    assert not connector.conversations.exists() and Run.objects.filter(pk=namesake.pk).exists()


def test_on_a_chat_platform_only_the_allow_list_keeps_the_id(api, install, provider, console):
    bot, mark = install("telegram", allowed_actors=["1"]), unique("mark")
    person = random.randrange(10**14, 10**15)
    provider.respond = lambda body: ["Done"]
    bot.say(mark, chat=person, sender=person)
    console.post(url_of(bot.connector.ignored_messages.get(), "allow"))
    bot.say(mark, chat=person, sender=person)
    bot.say_in_group("First", sender=1)
    bot.say_in_group(mark, sender=person)
    bot.settled(3)
    bot.connector.cooldowns.create(quota=str(person), until=timezone.now())
    group = bot.connector.conversations.get(audience="shared")
    # As after a request for a new chat, and a refusal by the provider's filter.
    update(group, history_from=3, history_cuts={"floor": 3})
    assert [each["reason"] for each in api.export(bot.connector, str(person))["ignored_messages"]] == [
        "actor_not_allowed"
    ]

    api.erase(bot.connector, str(person))
    assert tables_with(mark, str(person)) == {"connectors_connector"}
    bot.say_in_group("Second", sender=1)
    bot.say_in_group("Third", sender=1)
    bot.settled(3)
    assert "Second" in json.dumps(provider.requests[-1]) and "First" not in json.dumps(provider.requests[-1])


def test_someone_who_never_wrote_to_the_agent_is_erased_from_a_thread_that_it_read(
    api, slack, provider, console
):
    mark, person = unique("mark"), f"U{random.randrange(10**14)}"
    slack.people = {person: {"display_name": f"{mark} name"}}
    thread = {"where": "channel", "thread_ts": slack.event(f"{mark} is down", user=person)["ts"]}
    slack.event("Since noon", user="U2", **thread)
    provider.script(f"<think>{mark} is down</think>", "Noted")
    slack.say_in_group("Open a ticket", **thread)
    slack.settled()
    found = console.get("/admin/conversations/conversation/", {"q": person}).context["cl"]
    assert [actor.connector for actor in found.actors] == [slack.connector] and len(found.result_list) == 1
    assert texts(api.export(slack.connector, person)["thread_messages"]) == [f"{mark} is down"]
    assert tables_with(mark) == {"conversations_message", "runtime_attempt"}

    api.erase(slack.connector, person)
    assert tables_with(mark, person) == set()
    run = slack.runs.get()
    request = console.get(url_of(run, "request_body"), {"attempt": run.attempts.get().pk}).text
    assert "Since noon" in request and "no longer exactly what was sent" in request


def test_messages_are_paged_whatever_became_of_their_reader(api, connector):
    runs = [make_run(connector, key="chat") for _ in range(3)]
    conversation = runs[0].conversation
    update(conversation, revoked=True)
    remove_connector(connector)
    drop_feed(conversation)
    path = f"{api.base}/conversations/{conversation.pk}/messages"
    seen, link = [], f"{path}?page_size=4"
    while link:
        page = api.ok("GET", link.removeprefix("http://testserver"))
        seen, link = [*seen, *page["results"]], page["next"]
    assert [(each["run_id"], each["kind"], each["text"]) for each in seen] == [
        (str(run.pk), *said) for run in runs for said in (("message", "Hello?"), ("reply", "Hello."))
    ]
    assert "limit" in api.invalid("GET", f"{path}?limit=1")
    # The second is another list's: its position is no number.
    for cursor in ("x", "cD14"):
        assert "cursor" in api.invalid("GET", f"{path}?cursor={cursor}")
    assert api.export(connector, "reader-7")["conversations"][0]["messages"] == seen


def test_an_actor_needs_an_id_and_one_of_the_agents_connections(api, connector, provider):
    shared = Conversation.objects.create(connector=connector, key="group", audience="shared")
    foreign = make_run(make_connector(make_agent(provider))).conversation
    for named, fault in [
        ({"actor_id": "ada"}, "connector_id"),
        ({"connector_id": "mine", "actor_id": "ada"}, "connector_id"),
        ({"connector_id": str(connector.pk), "actor_id": ""}, "actor_id"),
        ({"connector_id": str(connector.pk), "actor_id": "ada\n"}, "actor_id"),
    ]:
        assert fault in api.invalid("POST", f"{api.base}/actors/erase", named)
        assert fault in api.invalid("GET", f"{api.base}/actors/export?{urlencode(named)}")
    named = {"connector_id": str(foreign.connector_id), "actor_id": foreign.actor_id}
    assert code_of(api.send("POST", f"{api.base}/actors/erase", named)) == (404, "not_found")
    assert code_of(api.send("GET", f"{api.base}/actors/export?{urlencode(named)}")) == (404, "not_found")
    assert Conversation.objects.filter(pk__in=[shared.pk, foreign.pk]).count() == 2


def test_an_operator_finds_exports_and_erases_an_actor(page, operator, console, connector, provider):
    ada = f"{unique('ada')}+a&b/<é>@example.com"
    theirs = [make_run(connector, actor=ada), make_run(connector, actor=ada, key="group", audience="shared")]
    bobs = make_run(connector, actor="bob", key="group", audience="shared")
    make_run(make_connector(make_agent(provider)), actor=ada)
    assert set(console.get("/admin/conversations/run/", {"q": ada}).context["cl"].result_list) == set(theirs)

    log_in(page, operator)
    page.goto("/admin/conversations/conversation/")
    page.get_by_role("searchbox").fill(f" {ada} ")
    press(page, "Search")
    expect(page.get_by_text("2 messages in 1 private and 1 shared conversation")).to_be_visible()
    expect(page.locator("#result_list tbody tr")).to_have_count(2)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    exported = json.loads(download.value.path().read_text())
    assert (exported["actor_id"], len(exported["conversations"])) == (ada, 2)
    page.get_by_role("link", name="Erase").click()
    page.get_by_role("link", name="Go back").click()
    page.get_by_role("link", name="Erase").click()
    press(page, "Erase")
    expect(page.get_by_role("status")).to_contain_text("Erased the actor")
    assert list(connector.agent.runs.all()) == [bobs]
    assert history(connector) == [(operator, "Exported an actor."), (operator, "Erased an actor.")]
