"""The tool ledger: a call is recorded when the model asks, reserved before it runs, and given a receipt after."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Exists, Q
from django.db.models.functions import Now

from apps.conversations.actions import add_provenance
from apps.conversations.disclosure import why_undisclosable
from apps.conversations.locking import locked
from apps.conversations.models import Conversation, Input, Run, RunStatus
from apps.inference.types import ToolRequest
from apps.runtime.models import ToolCall, Turn
from apps.runtime.temporal.workflows import Next
from apps.runtime.tools import builtin
from apps.runtime.tools.builtin import CallRefused
from apps.runtime.tools.client_tools import receipt_for
from apps.runtime.tools.inputs import NO_LONGER_AVAILABLE, RunInputs
from apps.runtime.tools.sources import usable_sources
from apps.tools.credentials import want_scopes
from apps.tools.models import Credential, ToolSource
from formation.text import storable_json

Status = ToolCall.Status

CALLS_PER_INFERENCE = 32
SIGNED_IN = "The user has signed in. Now use its tools for what they asked."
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
            call.read_only = tool["read_only"]
            if call.source_id and not tool.get("signs_in"):
                call.executor = ToolCall.Executor.SERVER
            elif tool.get("in_page"):
                call.executor = ToolCall.Executor.CLIENT
            if request.name == builtin.BEGIN_ANSWER.name:
                _give_receipt(call, Status.SUCCEEDED, builtin.begin_answer(alone=len(requests) == 1))
            else:
                renamed, given = tool["renamed_arguments"], _parse_arguments(request.arguments)
                call.arguments = arguments = {renamed.get(name, name): value for name, value in given.items()}
                if request.name == builtin.REPORT_PROGRESS.name:
                    _give_receipt(call, Status.SUCCEEDED, builtin.report_progress(run, call, arguments))
                elif request.name == builtin.HAND_OVER and not call.source_id:
                    _give_receipt(call, Status.SUCCEEDED, builtin.hand_over(run, arguments))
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


def reserve_calls(run: Run) -> list[Reservation] | Next:
    """Reserve the calls that are next. If those need a person's word, ask for all that is needed, and wait."""
    calls = list(run.tool_calls.filter(status__in=[Status.PENDING, Status.RESERVED]))
    if not calls:
        return []
    owed, waiting = _still_owed(run, calls, inputs := RunInputs(run))
    inputs.expire_all_but(waiting)
    # A call may depend on what those before it did, so only neighbours that change nothing go together.
    together = list(takewhile(attrgetter("read_only"), owed)) or list(owed)[:1]
    ready = [(call, source) for call in together if call not in waiting and (source := owed[call])]
    if ready or not waiting:
        if run.status != RunStatus.RUNNING:
            run.status = RunStatus.RUNNING
            run.save(update_fields=["status"])
        return [_reserve(run, call, source) for call, source in ready]
    # To ask a page is to run its tool, which must not overtake a server's.
    for call in dropwhile(attrgetter("is_in_page"), owed):
        if call.is_in_page:
            del waiting[call]
    return Next(wait_seconds=inputs.wait_for(waiting))


def _still_owed(
    run: Run, calls: list[ToolCall], inputs: RunInputs
) -> tuple[dict[ToolCall, ToolSource | None], dict[ToolCall, str]]:
    """Gives a receipt to each call that will not run. Returns the others, and the input that any of those awaits."""
    undisclosable = why_undisclosable(run.conversation_id)
    sources = {} if undisclosable else {source.pk: source for source in usable_sources(run)}
    owed: dict[ToolCall, ToolSource | None] = {}
    waiting: dict[ToolCall, str] = {}
    for call in calls:
        source = sources.get(call.source_id) if call.source_id else None
        if source and not (call.is_sign_in or source.allows(call.tool)):
            source = None
        try:
            if call.status == Status.RESERVED and not (call.repeatable and source):
                _give_receipt(call, Status.UNKNOWN, OUTCOME_UNKNOWN)
            elif call.is_in_page and not undisclosable:
                if not (response := inputs.response(call, Input.Kind.CLIENT_TOOL)):
                    owed[call], waiting[call] = None, Input.Kind.CLIENT_TOOL
                    continue
                _give_receipt(call, *receipt_for(response))
            elif source is None:
                raise CallRefused(undisclosable or NO_LONGER_AVAILABLE)
            elif (awaited := inputs.awaited(call, source)) or not call.is_sign_in:
                owed[call] = source
                if awaited:
                    waiting[call] = awaited
                continue
            else:
                _give_receipt(call, Status.SUCCEEDED, SIGNED_IN)
                run.turn.tools_are_outdated = True
                run.turn.save(update_fields=["tools_are_outdated"])
        except CallRefused as refusal:
            _give_receipt(call, Status.REFUSED, str(refusal))
        call.save(update_fields=["status", "result", "finished_at"])
    return owed, waiting


def _reserve(run: Any, call: ToolCall, source: ToolSource) -> Reservation:
    add_provenance(run.conversation_id, source.id)
    call.status, call.started_at = Status.RESERVED, Now()
    call.save(update_fields=["status", "started_at"])
    meta = {**_identity(run), "formation/idempotency_key": str(call.id), **run.trace.headers(call.id)}
    return Reservation(call=call, source=source, meta=meta)


def _identity(run: Any) -> dict[str, Any]:
    context = run.context
    return {
        "formation/connector_id": str(run.conversation.connector_id),
        "formation/conversation_key": run.conversation.key,
        "formation/actor_id": run.question.actor_id,
        **({"formation/context": context} if context else {}),
    }


def record_unauthorized(reservation: Reservation, scopes: Sequence[str]) -> None:
    """The call did not run. It is made again once the person has another credential, which they may have by now."""
    refused = reservation.source.credential
    assert refused, "Such a source is called only with one."
    with suppress(Conversation.DoesNotExist), locked(reservation.call.run.conversation_id):
        want_scopes(reservation.source, scopes)
        call = ToolCall.objects.filter(pk=reservation.call.id, status=Status.RESERVED)
        is_still_theirs = Exists(Credential.objects.filter(pk=refused.pk))
        call.update(status=Status.PENDING, was_unauthorized=is_still_theirs)


def record_receipt(call_id: UUID, status: str, result: str, **also: Any) -> bool:
    """Unfenced, as the call has run whoever owns the run. A receipt that the model may have seen stands."""
    # Closing a run marks its calls in flight unknown, and leaves their results empty.
    untold = Q(status=Status.RESERVED) | Q(status=Status.UNKNOWN, result="")
    call = ToolCall.objects.filter(untold, pk=call_id)
    return bool(call.update(status=status, result=result, finished_at=Now(), **also))
