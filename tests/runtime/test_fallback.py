"""A throttle that is waited out, and a fallback model that takes over."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from apps.conversations.models import Run
from apps.runtime.models import Attempt
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.temporal.client import signal_workflow
from apps.runtime.turn.retries import next_try
from formation.admin.display import url_of
from tests.console.operators import client_of, make_operator
from tests.support.api import Operator, code_of
from tests.support.cast import make_agent, update
from tests.support.feed import text_of
from tests.support.files import png
from tests.support.provider import Call, Cut, Drop, FakeProvider, Finish, Gate, HttpError, Raw, Reasoning
from tests.support.waiting import eventually

THROTTLE = HttpError(429, "Slow down")
TOO_LARGE = HttpError(413, "Rate limit reached on tokens per day (TPD)", code="rate_limit_exceeded")


@pytest.fixture
def spare(agent):
    """The provider of the agent's fallback."""
    with FakeProvider() as provider:
        other = make_agent(provider)
        update(agent, fallback_model=other.model)
        other.delete()
        yield provider


def page_of(agent, run_id):
    return client_of(make_operator(agent)).get(url_of(Run.objects.get(pk=run_id))).text


def skip_wait(stack, run_id, *, attempts, by):
    """Once the run waits after so many attempts, make them that much older, and wake it."""
    ended = Attempt.objects.filter(run=run_id, status="failed")
    eventually(lambda: ended.count() >= attempts)
    ended.update(finished_at=F("finished_at") - by, retry_at=F("retry_at") - by)
    stack.ask_temporal(lambda client: signal_workflow(client, run_id=run_id))


def test_throttles_use_up_no_attempts_and_hold_no_worker(stack, reader, provider, agent):
    for steps in [[HttpError(429, "Later", retry_after=20)]] * 4 + [[HttpError(529, "Overloaded", 20)]]:
        provider.script(*steps)
    provider.script("Half", Cut())
    provider.script("Done")
    run_id = reader.send()
    first = eventually(Attempt.objects.filter(run=run_id, status="failed").first)
    eventually(lambda: stack.worker.metric("formation_steps_running") == 0)
    page, last_try = page_of(agent, run_id), first.finished_at + timedelta(minutes=2)
    assert f"is throttled, so the run waits until {first.retry_at:%H:%M:%S} UTC" in page
    assert f"last try is at {last_try:%H:%M:%S} UTC" in page
    with reader.lawfully() as feed:
        for attempts in range(1, 6):
            skip_wait(stack, run_id, attempts=attempts, by=timedelta(seconds=20))
        assert feed.until_finished(run_id)["status"] == "completed"
    assert len(provider.requests) == 7 and "the run waits" not in page_of(agent, run_id)


def test_a_throttle_is_given_two_minutes_whatever_it_asks_for(stack, reader, provider):
    provider.respond = lambda body: [HttpError(429, "Tomorrow", retry_after=3000)]
    with reader.lawfully() as feed:
        run_id = reader.send()
        skip_wait(stack, run_id, attempts=1, by=timedelta(minutes=2))
        assert feed.until_finished(run_id)["error"] == {"code": "provider_error"}
    assert len(provider.requests) == 2


def test_a_fallback_takes_over_each_turn_that_the_model_cannot_serve(reader, provider, spare, agent):
    spare.respond = lambda body: ["From the spare"]
    causes = [
        ([HttpError(429, "Later", retry_after=100)], "was throttled"),
        ([TOO_LARGE], "was throttled"),
        ([HttpError(401, "Bad key")], "refused its key"),
        (["From the fi", Drop()], "was down"),
    ]
    for key, (steps, why) in enumerate(causes):
        provider.script(*steps)
        run, feed = reader.ask(message_id=str(key))
        assert text_of(feed.state, f"reply:{key}") == "From the spare"
        said = f"{agent.model} {why}, so the fallback {agent.fallback_model} took over."
        assert said in page_of(agent, run["id"])
    attempts = Operator(agent).ok("GET", f"/api/agents/{agent.slug}/runs/{run['id']}")["attempts"]
    assert [(each["model"], each["is_fallback"]) for each in attempts] == [
        (agent.model.name, False),
        (agent.fallback_model.name, True),
    ]
    provider.script("Unfit", Finish("content_filter"))
    assert reader.ask()[0]["status"] == "failed"
    assert (len(provider.requests), len(spare.requests)) == (5, 4)


def refusal(status, headers=None, **error):
    return [Raw(json.dumps({"error": error}).encode(), status=status, headers=headers), Cut()]


def test_a_withdrawn_model_or_a_spent_limit_is_asked_once(reader, provider, spare, agent):
    spare.respond = lambda body: ["From the spare"]
    refusals = [
        refusal(400, code="model_not_supported"),
        refusal(400, message="You have reached your specified API usage limits."),
        refusal(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
    ]
    for key, steps in enumerate(refusals):
        provider.script(*steps)
        assert text_of(reader.ask(message_id=str(key))[1].state, f"reply:{key}") == "From the spare"
    # With no fallback, none is waited out.
    update(agent, fallback_model=None)
    for key, steps in enumerate(refusals):
        provider.script(*steps)
        assert reader.ask(message_id=f"alone{key}")[0]["status"] == "failed"
    assert len(provider.requests) == 6


def test_work_that_a_policy_stopped_is_not_carried_on(reader, provider, spare, agent):
    update(agent.model, api="responses")
    failed = {"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}
    stops = [
        refusal(403, code="misalignment_policy_violation"),
        [Raw(f"data: {json.dumps(failed)}\n\n".encode()), Cut()],
    ]
    for key, steps in enumerate(stops):
        provider.script(*steps)
        assert reader.but(key=f"stopped{key}").ask()[0]["error"]["reason"] == "content_filtered"
    assert (len(provider.requests), spare.requests) == (2, [])
    # After a filtered message, another filter's refusal would be tried again without the history.
    for key, steps in enumerate((["Hello"], stops[0], stops[0])):
        provider.script(*steps)
        reader.ask(message_id=str(key))
    assert (len(provider.requests), spare.requests) == (5, [])


def test_credit_that_is_held_in_flight_is_waited_for(reader, provider):
    held = {"limit_source": "openrouter_in_flight_budget"}
    provider.script(*refusal(402, {"Retry-After": "1"}, code=402, metadata=held))
    provider.script("Done")
    run, _ = reader.ask()
    first = Attempt.objects.get(run=run["id"], status="failed")
    assert (run["status"], first.error_reason) == ("completed", "throttled")
    assert first.retry_at - first.finished_at >= timedelta(seconds=1)


@pytest.mark.parametrize(("api", "spare_api"), [("anthropic", "responses"), ("responses", "anthropic")])
def test_a_fallback_goes_on_from_the_work_without_the_reasoning(
    reader, provider, spare, agent, source, api, spare_api
):
    update(agent.model, api=api, always_buffer=True)
    update(agent.fallback_model, api=spare_api)
    provider.script(Reasoning("a private thought"), "<think>a private aside</think>", Call("refund", {}))
    provider.script(HttpError(503, "Down"))
    spare.script(Reasoning("its own"), Call("begin_answer"))
    spare.script("Refunded")
    run, feed = reader.ask()
    assert (run["status"], "".join(feed.deltas())) == ("completed", "Refunded")
    assert "begin_answer" not in json.dumps(provider.requests)
    shown = json.dumps(spare.requests[0])
    assert "receipt r1" in shown and not any(
        word in shown for word in ("a private", 'encrypted_content":', "signature")
    )
    sent = [request_as_sent(attempt).body for attempt in Attempt.objects.filter(run=run["id"])]
    assert sent == provider.requests + spare.requests


def test_a_fallbacks_buffering_and_window_are_its_own(reader, provider, spare, agent):
    update(agent.fallback_model, always_buffer=True)
    spare.context_window, gate, held = 300, Gate(), Gate()
    provider.script("tide " * 1000)
    reader.ask(message_id="long")
    provider.script("From the fi", gate, Drop())
    spare.script(held, "Whole")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "From the fi")
        gate.open()
        feed.until(lambda state: not text_of(state, "reply:q1"))
        held.open()
        assert feed.until_finished(run_id)["status"] == "completed"
    assert feed.deltas() == ["From the fi"] and len(spare.requests) > 1
    provider.script("Again")
    reader.ask(message_id="next")
    assert "tide " * 1000 in json.dumps(provider.requests[-1])


def test_a_fallback_is_shown_the_files_that_it_accepts(reader, provider, spare, agent, connector):
    update(connector, capabilities=["attachments"])
    provider.respond, spare.respond = lambda body: [THROTTLE], lambda body: ["Seen"]
    for key, (first, second) in enumerate([(["image"], []), ([], ["image"])]):
        update(agent.model, accepts=first), update(agent.fallback_model, accepts=second)
        with reader.lawfully() as feed:
            feed.until_finished(reader.send("This?", str(key), attachments=[reader.attach("a.png", png())]))
    assert ["data:image/png" in json.dumps(body) for body in provider.requests] == [True, False]
    assert ["data:image/png" in json.dumps(body) for body in spare.requests] == [False, True]


def test_an_attempt_lost_with_its_worker_counts_and_one_lost_to_an_outage_does_not(agent):
    for reason, allowed in (("", False), (Attempt.OUTAGE, True)):
        lost = [Attempt(inference=1, status="abandoned", error_reason=reason)] * 4
        assert next_try(agent, lost).is_allowed == allowed


def test_a_broken_fallback_hands_back_a_turn_that_can_still_succeed(reader, provider, spare):
    spare.respond = lambda body: [HttpError(401, "Expired")]
    provider.script(THROTTLE)
    provider.script("Done")
    assert reader.ask()[0]["status"] == "completed"
    provider.script(HttpError(401, "Expired too"))
    assert reader.ask(message_id="q2")[0]["status"] == "failed"
    assert (len(provider.requests), len(spare.requests)) == (3, 2)

    spare.respond = lambda body: [HttpError(503, "Down too")]
    provider.script(HttpError(503, "A blip"))
    provider.script("Done")
    assert reader.ask(message_id="q3")[0]["status"] == "completed"
    assert (len(provider.requests), len(spare.requests)) == (5, 4)

    spare.context_window = 300
    provider.script(THROTTLE)
    provider.script("Done")
    assert reader.but(key="long").ask("tide " * 1000)[0]["status"] == "completed"
    assert (len(provider.requests), len(spare.requests)) == (7, 5)


def test_a_fallback_is_another_model_and_cannot_be_deleted_in_use(agent, spare):
    root, path, name = Operator(is_superuser=True), f"/api/agents/{agent.slug}", agent.fallback_model.name
    assert root.ok("GET", path)["fallback_model"] == name
    for body in ({"model": name}, *({"fallback_model": bad} for bad in (agent.model.name, "unheard-of", ""))):
        assert root.invalid("PATCH", path, body).startswith("fallback_model: ")
    assert code_of(root.send("DELETE", f"/api/models/{name}")) == (409, "in_use")
    admin = client_of(make_operator(is_superuser=True))
    assert "another model first" in admin.post(url_of(agent.fallback_model, "remove"), follow=True).text
    assert root.ok("PATCH", path, {"fallback_model": None})["fallback_model"] is None
    root.ok("DELETE", f"/api/models/{name}")
