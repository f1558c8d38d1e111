"""The tool ledger: a call is recorded when the model asks, reserved before it runs, and given a receipt after."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Now

from apps.conversations.actions import add_provenance
from apps.conversations.disclosure import why_undisclosable
from apps.conversations.fence import Fence, owning
from apps.conversations.models import Run, RunStatus
from apps.inference.types import ToolRequest
from apps.runtime.models import AppContext, ToolCall, Turn
from apps.runtime.tools import builtin
from apps.runtime.tools.builtin import CallRefused
from apps.runtime.tools.decisions import NO_LONGER_AVAILABLE, RunDecisions, expire
from apps.runtime.turn.claim import usable_sources
from apps.runtime.turn.interruptions import MustWait
from apps.tools.models import ToolSource
from formation.text import storable_json

Status = ToolCall.Status

CALLS_PER_INFERENCE = 32
OUTCOME_UNKNOWN = (
    "The call was interrupted, and its outcome is unknown: it may or may not have taken effect. "
    "Check before you call it again, or tell the user."
)


@dataclass(frozen=True, kw_only=True)
class Reservation:
    call: ToolCall
    source: ToolSource
    meta: dict[str, Any] = field(repr=False)


def record_calls(run: Run, turn: Turn, attempt_id: UUID, requests: Sequence[ToolRequest]) -> None:
    """Record what the model asked for. Built-in tools only write to Postgres, so they run in this transaction."""
    offered = {tool["name"]: tool for tool in turn.tools}
    earlier = run.tool_calls.count()
    calls = []
    for position, request in enumerate(requests, start=1):
        call = ToolCall(run=run, attempt_id=attempt_id, number=earlier + position, tool=request.name)
        try:
            if position > CALLS_PER_INFERENCE:
                raise CallRefused(f"Make at most {CALLS_PER_INFERENCE} calls in one message.")
            if request.name not in offered:
                raise CallRefused("No tool has that name.")
            tool = offered[request.name]
            call.tool, call.source_id, call.repeatable = tool["tool"], tool["source_id"], tool["repeatable"]
            call.read_only = tool.get("read_only", False)  # A turn that 0.1.0 opened does not say.
            if request.name == builtin.BEGIN_ANSWER.name:
                _give_receipt(call, Status.SUCCEEDED, builtin.begin_answer(alone=len(requests) == 1))
            else:
                renamed, given = tool.get("renamed_arguments", {}), _parse_arguments(request.arguments)
                call.arguments = arguments = {renamed.get(name, name): value for name, value in given.items()}
                if request.name == builtin.REPORT_PROGRESS.name:
                    _give_receipt(call, Status.SUCCEEDED, builtin.report_progress(run, call, arguments))
        except CallRefused as refusal:
            _give_receipt(call, Status.REFUSED, str(refusal))
        calls.append(call)
    ToolCall.objects.bulk_create(calls)


def _parse_arguments(written: str) -> dict[str, Any]:
    try:
        arguments = storable_json(json.loads(written.strip() or "{}"))
        json.dumps(arguments, allow_nan=False)  # NaN and 1e999 parse, but cannot be stored or sent.
    except (ValueError, RecursionError):
        raise CallRefused("The arguments are not valid JSON.") from None
    if not isinstance(arguments, dict):
        raise CallRefused("The arguments must be a JSON object.")
    return arguments


def _give_receipt(call: ToolCall, status: str, result: str) -> None:
    call.status, call.result, call.finished_at = status, result, Now()


def reserve_calls(fence: Fence) -> list[Reservation]:
    """Reserve every call that may run now. With none left but those that need a person's word, wait for it."""
    with owning(fence) as run:
        calls = list(run.tool_calls.filter(status__in=[Status.PENDING, Status.RESERVED]))
        if not calls:
            return []
        expire(run, Q(expires_at__lte=Now()))
        undisclosable = why_undisclosable(run.conversation_id)
        sources = [] if undisclosable else usable_sources(run)
        decisions, identity = RunDecisions(run), _identity(run)
        reservations, waiting = [], {}
        for call in calls:
            source = next((each for each in sources if each.pk == call.source_id), None)
            if source and not source.allows(call.tool):
                source = None
            try:
                if call.status == Status.RESERVED and not (call.repeatable and source):
                    _give_receipt(call, Status.UNKNOWN, OUTCOME_UNKNOWN)
                elif source is None:
                    raise CallRefused(undisclosable or NO_LONGER_AVAILABLE)
                elif awaited := decisions.awaited(call, source):
                    waiting[call] = awaited
                    continue
                else:
                    add_provenance(run.conversation_id, source.id)
                    call.status, call.started_at = Status.RESERVED, Now()
                    meta = {
                        **identity,
                        "formation/idempotency_key": str(call.id),
                        **run.trace.headers(call.id),
                    }
                    reservations.append(Reservation(call=call, source=source, meta=meta))
            except CallRefused as refusal:
                _give_receipt(call, Status.REFUSED, str(refusal))
            call.save(update_fields=["status", "result", "started_at", "finished_at"])
        expire(run, ~Q(call_id__in=[call.id for call in waiting]))
        if reservations or not waiting:
            _set_status(run, RunStatus.RUNNING)
            return reservations
        seconds = decisions.ask(waiting)
        _set_status(run, RunStatus.WAITING_INPUT)
    raise MustWait(seconds)


def _identity(run: Run) -> dict[str, Any]:
    context = AppContext.of(run)
    return {
        "formation/connector_id": str(run.conversation.connector_id),
        "formation/conversation_key": run.conversation.key,
        "formation/actor_id": run.question.actor_id,
        **({"formation/context": context} if context else {}),
    }


def _set_status(run: Run, status: str) -> None:
    if run.status != status:
        run.status = status
        run.save(update_fields=["status"])


def record_receipt(call_id: UUID, status: str, result: str) -> None:
    """Unfenced, as the call has run whoever owns the run. A receipt that the model may have seen stands."""
    # Closing a run marks its calls in flight unknown, and leaves their results empty.
    untold = Q(status=Status.RESERVED) | Q(status=Status.UNKNOWN, result="")
    ToolCall.objects.filter(untold, pk=call_id).update(status=status, result=result, finished_at=Now())
