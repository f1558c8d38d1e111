"""Runs with something in every ledger, written directly, so that no worker has anything to do."""

from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from apps.conversations.actions import add_run_message
from apps.conversations.intake import Incoming, accept_message
from apps.conversations.models import Run
from apps.delivery.outbox import LEASE
from apps.runtime.models import Approval
from apps.runtime.turn.attempts import RecordedRequest
from tests.support.cast import unique, update


@transaction.atomic
def make_run(connector, *, key=None, actor="reader-7", audience="private", status="completed", **fields):
    incoming = Incoming(
        conversation_key=key or unique("chat"),
        message_id=unique("q"),
        actor_id=actor,
        text="Hello?",
        audience=audience,
    )
    accepted = accept_message(agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming)
    run = Run.objects.get(pk=accepted.run_id)
    if status == "completed":
        add_run_message(run, kind="reply", key=incoming.message_id, text="Hello.", format="markdown")
    update(run, status=status, **fields)
    return run


def make_due_delivery(connector):
    """No worker may be running: it would send it."""
    run = make_run(connector)
    return run.deliveries.create(conversation=run.conversation, kind="reply", give_up_at=Now() + LEASE)


def request_of(attempt, connector, *, actor):
    """What a worker holds of it. The attempt itself may have been erased since."""
    return RecordedRequest(
        attempt_id=attempt.id,
        agent_id=connector.agent_id,
        connector_id=connector.id,
        actor_id=actor,
        model_name=attempt.model,
        endpoint=None,
        body={},
    )


def fill_ledger(run):
    tomorrow = timezone.now() + timedelta(days=1)
    common = {"inference": 1, "purpose": "work", "model": "fake-1"}
    run.attempts.create(**common, number=1, status="failed", error="The provider answered HTTP 500.")
    attempt = run.attempts.create(
        **common, number=2, status="succeeded", input_tokens=7, output_tokens=3, usage={"prompt_tokens": 7}
    )
    call = run.tool_calls.create(attempt=attempt, number=1, tool="refund", arguments={"order": 5})
    run.deliveries.create(
        conversation=run.conversation, kind="reply", status="delivered", give_up_at=tomorrow
    )
    return ask(Approval, call, kind="approval", answerer="operator")


def ask(model, call, **fields):
    return model.objects.create(
        conversation=call.run.conversation,
        run=call.run,
        call_id=call.id,
        request={"tool": call.tool, "title": call.tool, "arguments": call.arguments},
        expires_at=timezone.now() + timedelta(days=1),
        **fields,
    )
