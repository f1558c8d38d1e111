import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.console.api_urls import router, urlpatterns
from apps.conversations.models import Conversation
from tests.support.api import Operator, code_of, history, published
from tests.support.cast import make_agent, make_connector
from tests.support.ledger import fill_ledger, make_run


@pytest.fixture
def operator(agent):
    return Operator(agent)


@pytest.fixture
def base(agent):
    return f"/api/agents/{agent.slug}"


@pytest.fixture
def uncommitted(connector, monkeypatch):
    """Hides these unfinished runs from a worker that earlier tests left running."""
    with transaction.atomic(), monkeypatch.context() as patches:
        # A view that waits on another server gives its connection back.
        patches.setattr(connection, "close", lambda: None)
        yield
        transaction.set_rollback(True)


def add_source(agent):
    return agent.tool_sources.create(name="shop", url="http://127.0.0.1:9/mcp")


def test_another_agents_operator_gets_nothing_from_any_route(agent, connector, provider, uncommitted):
    run = make_run(connector, status="waiting_input")
    approval = fill_ledger(run)
    ids = {
        "connectors": connector.id,
        "tool-sources": add_source(agent).id,
        "conversations": run.conversation_id,
        "runs": run.id,
    }
    own = make_agent(provider)
    outsider, insider = Operator(own, is_staff=True), Operator(is_superuser=True)
    logged = LogEntry.objects.count()
    walked = 0
    for template, operations in published()["paths"].items():
        if not template.startswith("/api/"):
            continue
        row = next((id for noun, id in ids.items() if f"/{noun}/" in template), None)
        values = {"id": row, "name": agent.model.name, "approval_id": approval.id, "number": 1}
        theirs, through_own = (template.format(slug=slug, **values) for slug in (agent.slug, own.slug))
        for method in map(str.upper, operations):
            walked += 1
            assert code_of(Client().generic(method, theirs)) == (401, "unauthenticated")
            if template != "/api/agents":
                expected = (403, "forbidden") if template.startswith("/api/models") else (404, "not_found")
                assert code_of(outsider.send(method, theirs, {})) == expected
            if row:
                assert code_of(outsider.send(method, through_own, {})) == (404, "not_found")
            with transaction.atomic():
                assert insider.send(method, theirs, {}).status_code not in (403, 404), (
                    "the walk hit no real row"
                )
                transaction.set_rollback(True)
    served = [getattr(route.callback, "actions", {}) for route in (*router.urls, *urlpatterns)]
    assert walked == sum(len(actions.keys() - {"head"}) for actions in served)
    assert [found["slug"] for found in outsider.ok("GET", "/api/agents")["results"]] == [own.slug]
    for noun in ids:
        assert outsider.ok("GET", f"/api/agents/{own.slug}/{noun}")["results"] == []
    assert (
        outsider.ok("GET", f"/api/agents/{own.slug}/conversations?connector_id={connector.id}")["results"]
        == []
    )
    assert LogEntry.objects.count() == logged


def test_lists_make_as_many_queries_for_many_rows_as_for_one(agent, base, provider, uncommitted):
    root = Operator(is_superuser=True)
    lists = ["/api/models", "/api/agents", *(f"{base}/{noun}" for noun in ("connectors", "tool-sources"))]
    lists += [f"{base}/conversations", f"{base}/runs"]

    def grow():
        Operator(make_agent(provider))
        add_source(agent)
        run = make_run(make_connector(agent))
        fill_ledger(run)
        run.inputs.update(status="approved", decided_by=root.user)

    def queries(path):
        with CaptureQueriesContext(connection) as made:
            assert root.ok("GET", path)["results"]
        return len(made)

    grow()
    few = list(map(queries, lists))
    for _ in range(3):
        grow()
    assert list(map(queries, lists)) == few and max(few) <= 8


def test_pages_cover_every_conversation_once_while_they_are_in_use(operator, base, connector):
    keys = [f"chat-{number}" for number in range(5)]
    for key in keys:
        make_run(connector, key=key)
    seen, link = [], f"{base}/conversations?page_size=2"
    while link:
        page = operator.ok("GET", link.removeprefix("http://testserver"))
        seen += [conversation["key"] for conversation in page["results"]]
        make_run(connector, key=keys[0])
        link = page["next"]
    assert seen == keys[::-1]
    earlier = operator.ok("GET", page["previous"].removeprefix("http://testserver"))
    assert [conversation["key"] for conversation in earlier["results"]] == ["chat-2", "chat-1"]


def test_filters_match_exactly_and_a_misspelt_one_is_refused(operator, base, agent, connector):
    other = make_connector(agent)
    first = make_run(connector, key="a", actor="x")
    make_run(connector, key="a ", actor="y")
    make_run(other, key="a", actor="y", status="failed", error="truncated")

    def found(query):
        page = operator.ok("GET", f"{base}/conversations?{query}")
        return sorted((row["key"], row["actor_id"]) for row in page["results"])

    assert found("key=a") == [("a", "x"), ("a", "y")]
    assert found(f"connector_id={connector.id}&actor_id=y") == [("a ", "y")]
    [run] = operator.ok("GET", f"{base}/runs?conversation_id={first.conversation_id}")["results"]
    assert (run["id"], run["error"]) == (str(first.id), None)
    [run] = operator.ok("GET", f"{base}/runs?status=failed")["results"]
    assert run["error"] == {"code": "truncated", "message": "The model's answer was cut short."}
    for query in ("actor=x", "actor_id=", "key=%00", "connector_id=7", "page_size=0", "page_size=201"):
        assert operator.invalid("GET", f"{base}/conversations?{query}").startswith(query.partition("=")[0])


def test_revoking_and_erasing_are_logged_without_the_erased_key(operator, base, connector):
    conversation = make_run(connector).conversation
    item = f"{base}/conversations/{conversation.id}"
    for revoked in (True, True, False):
        assert operator.ok("PATCH", item, {"revoked": revoked})["revoked"] is revoked
    operator.ok("DELETE", item)
    assert not Conversation.objects.contains(conversation)
    assert operator.ok("GET", f"{base}/runs")["results"] == []
    assert history(connector) == [
        (operator.user, f"{verb} conversation {conversation.id}. (API)")
        for verb in ("Revoked", "Restored", "Erased")
    ]
    assert not LogEntry.objects.filter(object_repr__contains=conversation.key).exists()


def test_a_run_shows_its_ledger_and_the_first_decision_stands(operator, base, connector, uncommitted):
    run = make_run(connector, status="waiting_input")
    decision = f"{base}/runs/{run.id}/approvals/{fill_ledger(run).id}"
    shown = operator.ok("GET", f"{base}/runs/{run.id}")
    assert [(attempt["status"], attempt["error"], attempt["usage"]) for attempt in shown["attempts"]] == [
        ("failed", "The provider answered HTTP 500.", None),
        ("succeeded", None, {"input_tokens": 7, "output_tokens": 3, "raw": {"prompt_tokens": 7}}),
    ]
    [approval] = shown["approvals"]
    assert (approval["tool"], approval["arguments"], approval["status"]) == (
        "refund",
        {"order": 5},
        "pending",
    )

    for body in ({}, {"approved": "false"}, {"approved": None}):
        assert operator.invalid("POST", decision, body).startswith("approved: ")
    denied = operator.ok("POST", decision, {"approved": False})
    assert (denied["status"], denied["decided_by"]) == ("denied", operator.user.username)
    assert operator.ok("POST", decision, {"approved": False}) == denied
    assert code_of(operator.send("POST", decision, {"approved": True})) == (409, "already_decided")
    elsewhere = decision.replace(str(run.id), str(make_run(connector).id))
    assert code_of(operator.send("POST", elsewhere, {"approved": True})) == (404, "not_found")
    assert history(run) == [(operator.user, "Denied the call to refund. (API)")]


def test_cancelling_twice_or_too_late_changes_nothing(operator, base, connector, uncommitted):
    queued, finished = make_run(connector, status="queued"), make_run(connector)
    for _ in range(2):
        assert operator.ok("POST", f"{base}/runs/{queued.id}/cancel")["status"] == "cancelled"
    assert operator.ok("POST", f"{base}/runs/{finished.id}/cancel")["status"] == "completed"
    assert (history(queued), history(finished)) == ([(operator.user, "Cancelled. (API)")], [])
