"""Calls that wait for a person: first for the reader's confirmation, then for an operator's approval.

The caller holds the conversation's lock.
"""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from apps.connectors.capabilities import Capability
from apps.conversations.models import Confirmation, Decision, Run, RunStatus
from apps.delivery.actions import enqueue
from apps.delivery.models import Delivery
from apps.runtime.models import Approval, ToolCall
from apps.runtime.tools.builtin import CallRefused
from apps.tools.models import ToolSource

Status = Decision.Status
DecisionKind = type[Confirmation] | type[Approval]

DECISION_WINDOW = timedelta(hours=24)
NO_LONGER_AVAILABLE = "This tool is no longer available."

_KINDS: tuple[DecisionKind, ...] = (Confirmation, Approval)
_REFUSALS = {
    Confirmation: "The user did not confirm this call, so it was not run.",
    Approval: "An operator did not approve this call, so it was not run.",
}


def decide(decisions: QuerySet[Any], *, approved: bool, **also: Any) -> bool:
    """False if none was pending any more: the first decision stands, and a late one counts for nothing."""
    in_time = decisions.filter(expires_at__gt=Now(), run__finished_at=None)
    decided = _settle(in_time, Status.APPROVED if approved else Status.DENIED, **also)
    _settle(decisions, Status.EXPIRED)
    return decided


def expire(run: Run, *conditions: Q) -> None:
    for kind in _KINDS:
        _settle(kind.objects.filter(*conditions, run=run), Status.EXPIRED)


def _settle(decisions: QuerySet[Any], status: str, **also: Any) -> bool:
    pending = list(decisions.filter(status=Status.PENDING).order_by("created_at"))
    for decision in pending:
        decisions.model.objects.filter(pk=decision.pk).update(status=status, decided_at=Now(), **also)
        if isinstance(decision, Confirmation):
            enqueue(decision.run, Delivery.Kind.INPUT_DECIDED, confirmation=decision)
    return bool(pending)


class RunDecisions:
    """What has been asked and answered about one run's calls."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._statuses = {
            (kind, call_id): status
            for kind in _KINDS
            for call_id, status in kind.objects.filter(run=run).values_list("call_id", "status")
        }

    def awaited(self, call: ToolCall, source: ToolSource) -> DecisionKind | None:
        """Whose word the call needs next, or None if it may run. Raises `CallRefused` if it never will."""
        offered_as = [tool["name"] for tool in self._offers(call)]
        for kind, listed in zip(
            _KINDS, (source.confirmation_required, source.approval_required), strict=True
        ):
            status = self._statuses.get((kind, call.id))
            if status in (Status.DENIED, Status.EXPIRED):
                raise CallRefused(_REFUSALS[kind])
            if status == Status.PENDING:
                return kind
            if status is None and source.names_for(call.tool, listed, offered_as=offered_as):
                if kind is Confirmation and not can_confirm(self._run):
                    raise CallRefused(NO_LONGER_AVAILABLE)
                return kind
        return None

    def ask(self, waiting: dict[ToolCall, DecisionKind]) -> float:
        """Ask whoever has not been asked. Returns the seconds until the first open question expires."""
        run, expires_at = self._run, Now() + DECISION_WINDOW
        approvals = []
        for call, kind in waiting.items():
            if (kind, call.id) in self._statuses:
                continue
            if kind is Approval:
                approvals.append(Approval(run=run, call=call, expires_at=expires_at))
                continue
            confirmation = run.confirmations.create(
                conversation_id=run.conversation_id,
                call_id=call.id,
                tool=call.tool,
                title=next((tool.get("title") for tool in self._offers(call)), None) or call.tool,
                arguments=call.arguments or {},
                expires_at=expires_at,
            )
            enqueue(run, Delivery.Kind.INPUT, confirmation=confirmation)
        if Approval.objects.bulk_create(approvals):
            enqueue(run, Delivery.Kind.AWAITING_APPROVAL)
        pending = (kind.objects.filter(run=run, status=Status.PENDING) for kind in set(waiting.values()))
        return min(each.aggregate(left=Min("expires_at") - Now())["left"] for each in pending).total_seconds()

    def _offers(self, call: ToolCall) -> list[dict[str, Any]]:
        wanted = (str(call.source_id), call.tool)
        return [tool for tool in self._run.turn.tools if (tool["source_id"], tool["tool"]) == wanted]


def can_confirm(run: Run) -> bool:
    return Capability.CONFIRM in run.conversation.connector.capabilities


def not_yet_woken(grace: timedelta) -> QuerySet[Run]:
    """Runs that still wait, though what they wait for has been decided or has expired."""
    over = Q(Q(decided_at__lt=Now() - grace) | Q(expires_at__lt=Now()), run=OuterRef("pk"))
    approvals = Approval.objects.filter(over, call__status=ToolCall.Status.PENDING)
    # A confirmed call that has gone on to an operator was heeded.
    unmoved = ToolCall.objects.filter(pk=OuterRef("call_id"), status=ToolCall.Status.PENDING, approval=None)
    confirmations = Confirmation.objects.filter(over, Exists(unmoved))
    return Run.objects.filter(Exists(approvals) | Exists(confirmations), status=RunStatus.WAITING_INPUT)
