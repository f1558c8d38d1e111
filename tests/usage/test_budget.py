import json
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from apps.runtime.actions import erase_conversation
from apps.usage.actions import drop_past_charges
from apps.usage.budget import spent
from apps.usage.models import BudgetCharge, DailyUsage
from formation.admin.display import url_of
from tests.console.operators import client_of, make_operator
from tests.support.api import Operator, code_of
from tests.support.cast import update
from tests.support.provider import Call, Cut, Gate, HttpError, Raw, Tokens
from tests.support.waiting import eventually


def test_an_actor_who_reaches_the_budget_waits_for_the_next_day(reader, provider, agent, connector, source):
    operator, path = Operator(agent), f"/api/agents/{agent.slug}"
    assert "daily_tokens_per_actor: " in operator.invalid("PATCH", path, {"daily_tokens_per_actor": 0})
    operator.ok("PATCH", path, {"daily_tokens_per_actor": 100})
    provider.script("Just under", Tokens(90, 9))
    provider.script(Call("begin_answer"), Tokens(0, 1))
    provider.respond = lambda body: ["Finished", Tokens(0, 1)]
    reader.ask(message_id="q0")
    run, _ = reader.ask()
    assert run["status"] == "completed"

    before = reader.snapshot()
    refused = reader.post("events", text="More?", message_id="q2")
    assert code_of(refused) == (429, "over_budget") and reader.snapshot() == before
    wait = int(refused.headers["Retry-After"])
    assert wait + timezone.now().timestamp() % 86_400 == pytest.approx(86_400, abs=30)
    assert reader.send() == run["id"]
    reader.but(key="theirs", actor="someone-else").send()

    erase_conversation(connector.conversations.get(key=reader.key).pk)
    assert code_of(reader.post("events", text="More?", message_id="q2")) == (429, "over_budget")
    assert not connector.conversations.filter(key=reader.key).exists()
    DailyUsage.objects.filter(agent=agent).update(day=F("day") - timedelta(days=1))
    reader.send("More?", "q2")


def test_erasing_an_actor_gives_no_tokens_back_and_leaves_nothing_after_that_day(
    reader, provider, agent, connector
):
    update(agent, daily_tokens_per_actor=100)
    operator, path = Operator(agent), f"/api/agents/{agent.slug}"
    earlier = list(BudgetCharge.objects.values_list("pk", flat=True))
    named = {"connector_id": str(connector.pk), "actor_id": reader.actor}
    provider.respond = lambda body: ["Hello", Tokens(59, 1)]
    for message_id in ("q1", "q2"):
        reader.but(key=message_id).ask(message_id=message_id)
        for _ in range(2):
            operator.ok("POST", f"{path}/actors/erase", named)
    drop_past_charges()
    assert code_of(reader.post("events", text="More?", message_id="q3")) == (429, "over_budget")
    [listed] = operator.ok("GET", f"{path}/usage?by=actor")["results"]
    assert (listed["key"], listed["input_tokens"]) == (None, 118)

    charges = BudgetCharge.objects.exclude(pk__in=earlier)
    assert [each.tokens for each in charges] == [60, 60] and reader.actor not in str(list(charges.values()))
    reader.but(key="theirs", actor="someone-else").send()
    charges.update(day=F("day") - timedelta(days=1))
    drop_past_charges()
    assert not charges.exists()
    reader.send("More?", "q3")


def test_the_agents_page_says_when_its_budget_rests_on_estimates(reader, provider, agent):
    update(agent, daily_tokens_per_actor=100_000)
    console = client_of(make_operator(agent))
    for number, (tokens, is_estimated) in enumerate([(Tokens(0, 0), True), (Tokens(5, 5), False)]):
        provider.script("Hello", tokens)
        reader.ask(message_id=f"q{number}")
        assert ("reports no usage" in console.get(url_of(agent)).text) == is_estimated


def spent_by(reader):
    return spent(connector_id=reader.connector.pk, actor_id=reader.actor, day=timezone.now().date())


def test_a_model_that_reports_no_usage_is_counted_by_an_estimate(reader, provider, agent):
    update(agent, daily_tokens_per_actor=1000)
    chunk = {"choices": [{"index": 0, "delta": {"content": "word " * 600}, "finish_reason": "stop"}]}
    provider.script(HttpError(500, "Down"))
    provider.script(Raw(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()), Cut())
    run, _ = reader.ask()
    assert run["status"] == "completed" and 1500 < spent_by(reader) < 2000
    assert code_of(reader.post("events", text="More?", message_id="q2")) == (429, "over_budget")

    operator, path = Operator(agent), f"/api/agents/{agent.slug}"
    assert [each["usage"] for each in operator.ok("GET", f"{path}/runs/{run['id']}")["attempts"]] == [
        None
    ] * 2
    [listed] = operator.ok("GET", f"{path}/usage")["results"]
    assert (listed["input_tokens"], listed["output_tokens"]) == (0, 0)
    assert "reports no usage" in client_of(make_operator(agent)).get(url_of(agent)).text


def test_an_answer_that_is_erased_before_its_usage_arrives_is_not_free(reader, provider, connector):
    provider.script("word " * 600, Gate())
    with reader.subscribe() as subscription:
        reader.send()
        subscription.until(lambda state: "word " * 500 in str(state["messages"]))
    erase_conversation(connector.conversations.get().pk)
    eventually(lambda: spent_by(reader) > 1500)


def test_a_chat_platform_tells_the_sender(bots, provider, agent):
    update(agent, daily_tokens_per_actor=1)
    provider.respond = lambda body: ["Hello"]
    for bot in bots:
        update(bot.connector, streaming_enabled=False)
        bot.say()
        bot.settled()
        bot.say()
        assert "00:00 UTC" in bot.settled()[1]
        assert [each.reason for each in bot.connector.ignored_messages.all()] == ["over_budget"]
