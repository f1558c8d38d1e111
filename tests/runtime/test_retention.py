from datetime import timedelta

from django.db.models.functions import Now

from apps.conversations.models import Message, Run
from apps.runtime import retention
from apps.runtime.models import Attempt, ToolCall, Turn
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.worker.schedule import schedule_id
from tests.support.provider import Call, HttpError, Tokens
from tests.support.waiting import eventually


def turn_that_ended(reader, provider, *, days_ago):
    provider.script(Call("lookup", {"query": "private"}), Tokens(5, 3))
    provider.script(HttpError(400, "private detail"))
    run, _ = reader.but(key=f"{days_ago} days").ask()
    Run.objects.filter(pk=run["id"]).update(finished_at=Now() - timedelta(days=days_ago))
    return run["id"]


def bodies_of(run_id):
    return str([*Attempt.objects.filter(run=run_id).values(), *ToolCall.objects.filter(run=run_id).values()])


def test_the_schedule_erases_old_bodies_and_keeps_usage(stack, reader, provider, source, settings):
    old, recent = (turn_that_ended(reader, provider, days_ago=days) for days in (31, 29))
    settings.FORMATION_RUN_LEDGER_RETENTION_DAYS = 0
    assert retention.erase_batch() == 0

    stack.ask_temporal(lambda client: client.get_schedule_handle(schedule_id()).trigger())
    eventually(Turn.objects.filter(run=old, bodies_erased=True).exists)
    assert request_as_sent(Attempt.objects.filter(run=old).last()).body is None
    assert "Hello?" in str(request_as_sent(Attempt.objects.filter(run=recent).last()))
    assert "Hello?" not in bodies_of(old)
    for private in ("private", "42 in stock"):
        assert private not in bodies_of(old)
        assert private in bodies_of(recent)
    first, second = Attempt.objects.filter(run=old)
    assert (first.output_tokens, second.status, bool(second.error)) == (3, "failed", True)
    assert Message.objects.get(answering_run=old).text == "Hello?"
