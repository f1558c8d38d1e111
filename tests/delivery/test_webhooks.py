from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.conversations.actions import set_revoked
from apps.delivery.actions import redeliver
from apps.delivery.models import Delivery
from tests.support.cast import update
from tests.support.provider import Call, Gate, HttpError
from tests.support.waiting import eventually


def status_of(delivery):
    delivery.refresh_from_db()
    return delivery.status


@pytest.mark.parametrize("streaming", [True, False])
def test_progress_replies_and_failures_are_the_same_with_streaming_on_or_off(
    reader, provider, connector, source, webhook, streaming
):
    update(connector, streaming_enabled=streaming)
    provider.script(Call("lookup", {}))
    provider.script(Call("report_progress", {"text": "Found it", "evidence": ["r1"]}))
    if streaming:
        provider.script(Call("begin_answer", {}))
    provider.script("Done")
    provider.script(HttpError(401, "Bad key"))
    answered, failed = reader.send(), reader.send(message_id="q2")
    webhook.wait_for("run_failed")

    assert len({payload.pop("delivery_id") for payload in webhook.accepted}) == 3
    first = {"conversation_key": reader.key, "in_reply_to": "q1", "run_id": answered}
    assert webhook.accepted == [
        {"type": "progress", **first, "text": "Found it"},
        {"type": "reply", **first, "text": "Done"},
        {
            "type": "run_failed",
            **{**first, "in_reply_to": "q2", "run_id": failed},
            "text": "The model's provider failed or refused the request.",
            "error": {"code": "provider_error"},
        },
    ]


def test_a_shared_conversation_is_buffered_and_answered_by_webhook_alone(reader, provider, webhook):
    provider.script("Hello both")
    reader.send("Hi", audience="shared", actor_name="First")
    assert webhook.wait_for("reply")["text"] == "Hello both"
    assert provider.requests[0]["stream"] is False
    assert provider.requests[0]["messages"][-1]["content"] == "First: Hi"
    assert reader.snapshot()["messages"] == []
    assert reader.stream_status(0) == (403, "feed_unavailable")


def test_a_failed_delivery_is_repeated_under_its_id_and_signed_afresh(reader, provider, webhook):
    provider.script("Done")
    webhook.status = lambda payload: 500 if len(webhook.tries) == 1 else 200
    reader.send()
    webhook.wait_for("reply")
    (first_headers, first), (second_headers, second) = webhook.tries
    assert first == second
    assert first_headers["X-Mesh-Signature"] != second_headers["X-Mesh-Signature"]


def test_a_webhook_that_hangs_delays_no_run(reader, provider, webhook):
    gate = Gate()
    webhook.status = lambda payload: gate.opened.wait(60) and 200
    provider.respond = lambda body: ["Done"]
    assert [reader.ask(message_id=name)[0]["status"] for name in ("q1", "q2")] == ["completed"] * 2
    assert not webhook.accepted
    gate.open()
    eventually(lambda: {payload["in_reply_to"] for payload in webhook.accepted} == {"q1", "q2"})


def test_a_delivery_is_given_up_after_a_day_and_can_be_redelivered(reader, provider, webhook):
    provider.script("Done")
    webhook.status = lambda payload: 503
    run, _ = reader.ask()
    delivery = Delivery.objects.get(run=run["id"])
    assert (delivery.give_up_at - delivery.created_at).total_seconds() == 24 * 3600
    Delivery.objects.filter(pk=delivery.pk).update(give_up_at=Now())
    eventually(lambda: status_of(delivery) == "failed")
    assert "503" in delivery.error

    webhook.status = lambda payload: 200
    redeliver(delivery)
    assert webhook.wait_for("reply")["delivery_id"] == str(delivery.id)


def test_each_try_judges_disclosure_again(reader, provider, webhook):
    provider.script("Done")
    webhook.status = lambda payload: 503
    run, _ = reader.ask()
    delivery = Delivery.objects.get(run=run["id"])
    set_revoked(delivery.conversation_id, revoked=True)
    eventually(lambda: status_of(delivery) == "withheld")
    assert not webhook.accepted


@pytest.mark.parametrize(("retry_after", "seconds"), [(0, 64), (900, 900), (10**9, 3600)])
def test_retry_after_can_lengthen_the_backoff_but_not_shorten_it(
    reader, provider, webhook, retry_after, seconds
):
    gate = Gate()
    provider.script("Done")
    webhook.retry_after, webhook.status = retry_after, lambda payload: gate.opened.wait(60) and 503
    deliveries = Delivery.objects.filter(run=reader.send())
    eventually(lambda: webhook.tries)
    deliveries.update(tries=6, claimed_until=None)
    gate.open()
    eventually(deliveries.filter(tries=7, claimed_until=None).exists)
    delivery = deliveries.annotate(now=Now()).get()
    assert delivery.created_at <= delivery.due_at - timedelta(seconds=seconds) <= delivery.now


def test_a_webhook_waits_while_its_agent_is_disabled(reader, provider, agent, webhook):
    gate = Gate()
    provider.script(gate, "Done")
    deliveries = Delivery.objects.filter(run=reader.send())
    assert gate.reached.wait(60)
    update(agent, enabled=False)
    gate.open()
    eventually(deliveries.filter(error="The agent is disabled.").exists)
    assert not webhook.tries
    update(agent, enabled=True)
    assert webhook.wait_for("run_failed")["error"] == {"code": "disclosure_denied"}
