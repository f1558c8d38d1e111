"""How a run ends. The caller holds the conversation's lock. Postgres stores a draft that is left as a message."""

from functools import partial
from uuid import uuid4

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Coalesce, Now

from apps.conversations.actions import add_run_message
from apps.conversations.hints import topic_of
from apps.conversations.models import ACTIVE, UNFINISHED, Conversation, Message, Run, RunError, RunStatus
from apps.conversations.parts import as_stored
from apps.delivery.actions import enqueue, pass_to_people
from apps.delivery.models import Delivery
from apps.runtime.models import Attempt, ToolCall
from apps.runtime.prompt.modes import Mode
from apps.runtime.temporal.client import wake_turn
from apps.runtime.temporal.starter import start_turn
from apps.runtime.tools import inputs
from apps.runtime.tools.public_parts import sources_for
from apps.runtime.tracing import trace_ending
from apps.streaming.drafts import open_draft
from apps.streaming.models import Draft
from formation.metrics import RUNS_FINISHED


def complete(run: Run, *, reply: str, format: str) -> None:
    enqueue(run.conversation, Delivery.Kind.REPLY, run=run, message=_add_reply(run, reply, format))
    _close(run, RunStatus.COMPLETED, first_word_at=Coalesce("first_word_at", Now()))


def fail(run: Run, error: str, *, reason: str = "") -> None:
    _close_ledger(run)
    enqueue(run.conversation, Delivery.Kind.RUN_FAILED, run=run)
    _close(run, RunStatus.FAILED, error, error_reason=reason)


def cut_short(run: Run, *, reply: str, format: str) -> None:
    """The run fails, and its reader keeps the validated text that came before the token limit."""
    kept = _add_reply(run, reply, format, cut_short=True)
    enqueue(run.conversation, Delivery.Kind.RUN_FAILED, run=run, message=kept)
    _close(run, RunStatus.FAILED, RunError.TRUNCATED, first_word_at=Coalesce("first_word_at", Now()))


def pause(conversation: Conversation, *, handover: Message | None = None) -> None:
    """Its unfinished runs are cancelled, and their messages left for people to answer."""
    because = {"handover": handover} if handover else {}
    Conversation.objects.filter(pk=conversation.pk).update(paused_at=Coalesce("paused_at", Now()), **because)
    if handover:
        enqueue(conversation, Delivery.Kind.HANDOVER, run=handover.run, message=handover)
    for run in conversation.runs.filter(status__in=UNFINISHED).order_by("number"):
        pass_to_people(conversation, run.question)
    stop_all(conversation.runs.all())


def stop_all(runs: QuerySet[Run]) -> None:
    """Those that are unfinished. The last first, so that none is started by the end of the one before it."""
    for run in runs.filter(status__in=UNFINISHED).order_by("-number"):
        stop(run)


def stop(run: Run) -> None:
    """Cancel it from outside its turn."""
    if run.status in ACTIVE:
        transaction.on_commit(partial(wake_turn, run.id))
    cancel(run)


def cancel(run: Run) -> None:
    _close_ledger(run)
    enqueue(run.conversation, Delivery.Kind.RUN_CANCELLED, run=run)
    _close(run, RunStatus.CANCELLED)


def abandon_attempts(run: Run, error: str, *, reason: str = "") -> None:
    run.attempts.filter(status=Attempt.Status.RUNNING).update(
        status=Attempt.Status.ABANDONED, error=error, error_reason=reason, finished_at=Now()
    )


def _add_reply(run: Run, text: str, format: str, *, cut_short: bool = False) -> Message:
    return add_run_message(
        run,
        kind=Message.Kind.REPLY,
        key=run.question.key,
        text=text,
        format=format,
        cut_short=cut_short,
        parts=as_stored(sources_for(run, text)),
    )


def _close_ledger(run: Run) -> None:
    """Nothing may look as if it were still going on. Usage and receipts that arrive later are still recorded."""
    abandon_attempts(run, "The run ended while this request was open.")
    _clear_remark(run)
    inputs.expire(run)
    calls = run.tool_calls
    calls.filter(status=ToolCall.Status.PENDING).update(status=ToolCall.Status.REFUSED, finished_at=Now())
    calls.filter(status=ToolCall.Status.RESERVED).update(status=ToolCall.Status.UNKNOWN, finished_at=Now())


def _clear_remark(run: Run) -> None:
    """What a call followed, or still might have, must not be stored as a reply that was cut short."""
    shown = Draft.objects.filter(pk=run.conversation_id).values("attempt_id")
    if run.attempts.filter(pk__in=shown, request__recipe__plan__mode=Mode.OPEN_WORK).exists():
        open_draft(run, uuid4())


def _close(run: Run, status: str, error: str = "", **also: object) -> None:
    Run.objects.filter(pk=run.pk).update(status=status, error=error, finished_at=Now(), **also)
    run.status, run.error = status, error
    trace_ending(run)
    transaction.on_commit(RUNS_FINISHED.labels(status, error).inc)
    if run.hands_over and (handover := run.messages.filter(kind=Message.Kind.HANDOVER).first()):
        pause(run.conversation, handover=handover)
    elif run.is_followed:
        _start_next(run)


def _start_next(ended: Run) -> None:
    """Unless an earlier run is still open, and has been started already."""
    conversation = ended.conversation
    line = conversation.runs.filter(status__in=UNFINISHED).order_by("number")
    for run_id, number, actor_id in line.values_list("pk", "number", "question__actor_id")[:1]:
        if number > ended.number:
            topic = topic_of(conversation.connector_id, conversation.key)
            transaction.on_commit(
                partial(
                    start_turn, run_id, connector_id=conversation.connector_id, actor_id=actor_id, topic=topic
                )
            )
