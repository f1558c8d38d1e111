from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from apps.console.statistics import statistics_of, top_actors_of
from apps.conversations.locking import locked
from apps.inference.types import Usage
from apps.runtime.actions import erase_conversation
from apps.runtime.rewriting import remove_exchanges
from apps.runtime.turn.ending import record_interruption
from apps.usage import budget
from apps.usage.actions import forget_actor
from apps.usage.models import DailyRuns, DailyUsage
from tests.support.api import Operator, code_of
from tests.support.cast import make_connector, update
from tests.support.ledger import make_run, request_of
from tests.support.scratch import race, sql


def spend(run, model, tokens, number=1):
    """In the two writes that a worker makes."""
    attempt = run.attempts.create(inference=1, number=number, model=model)
    update(attempt, input_tokens=tokens, output_tokens=tokens and 1)
    return attempt


def fold():
    sql("SELECT usage_fold()")


def spent(agent):
    return {each["actor_id"]: each["tokens_in"] for each in top_actors_of([agent], days=2)}


def beside(function):
    """On another connection, which fails if it has to wait for a lock."""

    def call():
        try:
            with transaction.atomic():
                sql("SET LOCAL lock_timeout = '2s'")
                function()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(call).result()


def test_usage_adds_up_however_it_is_stored_and_outlives_erasure(agent, connector):
    now, other = timezone.now(), make_connector(agent)
    today, yesterday = now.date(), now.date() - timedelta(days=1)
    first = make_run(connector, actor="ana", first_word_at=now + timedelta(seconds=9))
    spend(first, "large", None), spend(first, "small", 100, 2), spend(first, "small", 200, 3)
    spend(make_run(other, actor="ana", status="failed"), "large", 20)
    spend(make_run(connector, actor="bo", created_at=now - timedelta(days=1)), "large", 3)
    operator, path = Operator(agent), f"/api/agents/{agent.slug}/usage"

    def read(query):
        return [tuple(each.values()) for each in operator.ok("GET", f"{path}?{query}")["results"]]

    charts = statistics_of([agent], days=2)
    assert (charts.total.runs, charts.total.failures, charts.total.tokens) == (3, 1, 327)
    for change in (fold, lambda: erase_conversation(first.conversation_id)):
        assert read("") == [(str(yesterday), 1, 3, 1), (str(today), 2, 320, 3)]
        assert read(f"by=model&from={today}") == [("large", 2, 20, 1), ("small", 1, 300, 2)]
        assert read(f"by=actor&to={yesterday}") == [("bo", str(connector.id), 1, 3, 1)]
        change()
        assert statistics_of([agent], days=2) == charts
        assert (
            DailyUsage.objects.filter(agent=agent).count(),
            DailyRuns.objects.filter(agent=agent).count(),
        ) == (4, 3)

    forget_actor(connector_id=connector.id, actor_id="ana")
    page, actors = {"next": f"{path}?by=actor&page_size=1"}, []
    while page["next"]:
        page = operator.ok("GET", page["next"].removeprefix("http://testserver"))
        actors += [(each["key"], each["connector_id"], each["input_tokens"]) for each in page["results"]]
    assert actors == [
        (None, str(connector.id), 300),
        ("ana", str(other.id), 20),
        ("bo", str(connector.id), 3),
    ]
    for query in ("by=week", "from=soon", f"from={today}&to={yesterday}", "actor=ana"):
        assert code_of(operator.send("GET", f"{path}?{query}")) == (400, "invalid_request")
    assert Operator().send("GET", path).status_code == 404


def test_no_write_waits_for_another_and_none_is_counted_twice_or_left_named(agent, connector):
    runs = [make_run(connector, actor="ana") for _ in range(3)]
    with transaction.atomic():
        spend(runs[0], "large", 1)
        beside(lambda: spend(runs[1], "large", 10))
        beside(fold)
    assert spent(agent) == {"ana": 11}
    spend(runs[2], "large", 100)
    race(fold, lambda: forget_actor(connector_id=connector.id, actor_id="ana"))
    assert spent(agent) == {"": 111}


def test_usage_that_arrives_after_an_edit_or_an_erasure_is_counted_once(agent, connector):
    def arrives(attempt, tokens):
        request = request_of(attempt, connector, actor="ana")
        record_interruption(request, Usage(input_tokens=tokens, output_tokens=1, raw={}))

    edited, replacement = (make_run(connector, key="edited", actor="ana") for _ in range(2))
    removed, erased = spend(edited, "large", None), spend(replacement, "large", None)
    with locked(edited.conversation_id):
        remove_exchanges(since=edited.question.key, replacement=replacement)
    arrives(removed, 7), arrives(removed, 7)
    assert spent(agent) == {"ana": 7}
    erase_conversation(edited.conversation_id)
    arrives(erased, 50)
    assert spent(agent) == {"ana": 7, "": 50}
    assert budget.spent(connector_id=connector.id, actor_id="ana", day=timezone.now().date()) == 8 + 51
