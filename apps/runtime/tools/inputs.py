"""Calls that wait: for the reader's confirmation, an operator's approval, the page's answer or a sign-in.

The caller holds the conversation's lock.
"""

from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from apps.connectors.capabilities import Capability
from apps.connectors.models import ConnectorKind
from apps.conversations.models import Input, Message, Run, RunStatus
from apps.delivery.actions import enqueue
from apps.delivery.models import Delivery
from apps.runtime.models import ToolCall
from apps.runtime.temporal.client import wake_turn
from apps.runtime.tools.builtin import CallRefused
from apps.tools.listings import stored_listing
from apps.tools.models import ToolSource

Status = Input.Status

ANSWER_WINDOW = timedelta(hours=24)
NO_LONGER_AVAILABLE = "This tool is no longer available."


NO = {"approved": False}

# What a connection needs, for its readers to be asked. Operators answer the others.
CAPABILITIES: dict[str, Capability] = {
    Input.Kind.CONFIRMATION: Capability.CONFIRM,
    Input.Kind.CLIENT_TOOL: Capability.CLIENT_TOOLS,
    Input.Kind.SIGN_IN: Capability.SIGN_IN,
}
_REFUSALS: dict[str, str] = {
    Input.Kind.CONFIRMATION: "The user did not confirm this call, so it was not run.",
    Input.Kind.APPROVAL: "An operator did not approve this call, so it was not run.",
    Input.Kind.CLIENT_TOOL: "The user's page did not answer this call.",
    Input.Kind.SIGN_IN: "The user did not sign in, so this cannot be done. Tell them so, and do not ask again.",
}
# The source's field that names the tools which need each, in the order in which a call needs them.
_GUARDS = {Input.Kind.CONFIRMATION: "confirmation_required", Input.Kind.APPROVAL: "approval_required"}


def answer(run: Run, inputs: QuerySet[Any], response: dict[str, Any], **also: Any) -> bool:
    """False if none was pending any more: the first answer stands, and a late one counts for nothing."""
    in_time = inputs.filter(expires_at__gt=Now(), run__finished_at=None)
    status = {True: Status.APPROVED, False: Status.DENIED, None: Status.ANSWERED}[response.get("approved")]
    decided = _settle(run, in_time, status, response=response, **also)
    _settle(run, inputs, Status.EXPIRED)
    transaction.on_commit(partial(wake_turn, run.id))
    return decided


def expire(run: Run, *conditions: Q) -> None:
    _settle(run, run.inputs.filter(*conditions), Status.EXPIRED)


def withdraw(asked: Input) -> None:
    """Expire it from outside its turn, which then goes on."""
    expire(asked.run, Q(pk=asked.pk))
    transaction.on_commit(partial(wake_turn, asked.run_id))


def _settle(run: Run, inputs: QuerySet[Any], status: str, **also: Any) -> bool:
    pending = list(inputs.filter(status=Status.PENDING))
    for asked in pending:
        Input.objects.filter(pk=asked.pk).update(status=status, decided_at=Now(), **also)
        kind = Delivery.Kind.INPUT_DECIDED if asked.is_for_reader else Delivery.Kind.APPROVAL_ENDED
        enqueue(run.conversation, kind, run=run, input=asked)
    return bool(pending)


def sign_ins_to(source_id: UUID | None) -> QuerySet[Input]:
    return Input.objects.filter(_its_call(source=source_id), kind=Input.Kind.SIGN_IN)


def _its_call(**lookups: Any) -> Exists:
    return Exists(ToolCall.objects.filter(pk=OuterRef("call_id"), **lookups))


def not_yet_woken(grace: timedelta) -> QuerySet[Run]:
    """Runs that still wait, though something that they wait for has been answered, has expired or is moot."""
    answered = Q(decided_at__gt=OuterRef("waiting_since"), decided_at__lt=Now() - grace)
    may_sign_in = Q(
        _its_call(source__in=ToolSource.objects.live().filter(enabled=True, auth=ToolSource.Auth.PER_ACTOR)),
        conversation__connector__capabilities__contains=[Capability.SIGN_IN],
    )
    lapsed = Q(expires_at__lt=Now()) | (Q(kind=Input.Kind.SIGN_IN) & ~may_sign_in)
    over = Input.objects.filter(answered | Q(lapsed, status=Status.PENDING), run=OuterRef("pk"))
    return Run.objects.filter(Exists(over), status=RunStatus.WAITING_INPUT)


class RunInputs:
    """What has been asked and answered about one run's calls."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # Most runs ask nothing, and are spared the queries that settle inputs.
        if every := list(run.inputs.all()):
            expire(run, Q(expires_at__lte=Now()))
            every = list(run.inputs.all())
        self._asked = {(asked.kind, asked.call_id): asked for asked in every}

    def expire_all_but(self, waiting: dict[ToolCall, str]) -> None:
        if self._asked:
            # A sign-in is awaited by more calls than the one that asked for it.
            sources = [call.source_id for call, kind in waiting.items() if kind == Input.Kind.SIGN_IN]
            is_sign_in = Q(kind=Input.Kind.SIGN_IN)
            expire(self._run, is_sign_in & ~Q(_its_call(source__in=sources)))
            expire(self._run, ~is_sign_in, ~Q(call_id__in=[call.id for call in waiting]))

    def awaited(self, call: ToolCall, source: ToolSource) -> str | None:
        """The kind of input that the call needs next, or None if it may run. Raises `CallRefused` if it never will."""
        if source.is_per_actor and self._awaits_sign_in(call, source):
            return Input.Kind.SIGN_IN
        if call.is_sign_in:
            return None
        offered_as = [tool["name"] for tool in self._offers(call)]
        for kind, listed_in in _GUARDS.items():
            is_listed = source.names_for(call.tool, getattr(source, listed_in), offered_as=offered_as)
            if (is_listed or (kind, call.id) in self._asked) and self.response(call, kind) is None:
                return kind
        return None

    def _awaits_sign_in(self, call: ToolCall, source: ToolSource) -> bool:
        """One sign-in serves all of the source's calls, and one refusal stands for the rest of the run."""
        listing = stored_listing(source) if call.is_sign_in else None
        is_refused = listing.wants_sign_in if listing else call.was_unauthorized
        if source.credential and not is_refused:
            return False
        # It would not even list its tools for the last sign-in, and names no scope that another could add.
        is_in_vain = listing and source.credential and not source.credential.wanted_scopes
        for asked in self._sign_ins(source.pk):
            if asked.status in (Status.DENIED, Status.EXPIRED):
                raise CallRefused(_REFUSALS[asked.kind])
            if asked.status == Status.ANSWERED and (is_in_vain or asked.call_id == call.id):
                raise CallRefused("The user signed in, but the server still refuses them. Tell them so.")
        if not (
            settings.FORMATION_PUBLIC_URL or self._run.conversation.connector.kind == ConnectorKind.GENERIC
        ):
            raise CallRefused(
                "Nobody can sign in until an operator sets FORMATION_PUBLIC_URL. Tell the user so."
            )
        return True

    def _sign_ins(self, source_id: UUID | None) -> QuerySet[Input]:
        return sign_ins_to(source_id).filter(run=self._run)

    def response(self, call: ToolCall, kind: str) -> dict[str, Any] | None:
        """None until there is one. Raises `CallRefused` if it was no, or there will be none."""
        asked = self._asked.get((kind, call.id))
        if asked and asked.status in (Status.DENIED, Status.EXPIRED):
            raise CallRefused(_REFUSALS[kind])
        granted = self._run.conversation.connector.capabilities
        if not asked and kind in CAPABILITIES and CAPABILITIES[kind] not in granted:
            raise CallRefused(NO_LONGER_AVAILABLE)
        return (asked.response or {}) if asked and asked.status != Status.PENDING else None

    def wait_for(self, waiting: dict[ToolCall, str]) -> float:
        """Ask whoever has not been asked. Returns the seconds until the first open question expires."""
        run = self._run
        new = [self._ask(call, kind) for call, kind in waiting.items() if not self._is_asked(call, kind)]
        if not all(asked.is_for_reader for asked in new):
            enqueue(run.conversation, Delivery.Kind.AWAITING_APPROVAL, run=run)
        Run.objects.filter(pk=run.pk).update(status=RunStatus.WAITING_INPUT, waiting_since=Now())
        pending = run.inputs.filter(status=Status.PENDING)
        return pending.aggregate(left=Min("expires_at") - Now())["left"].total_seconds()

    def _is_asked(self, call: ToolCall, kind: str) -> bool:
        if kind == Input.Kind.SIGN_IN:
            return self._sign_ins(call.source_id).filter(status=Status.PENDING).exists()
        return (kind, call.id) in self._asked

    def _ask(self, call: ToolCall, kind: str) -> Input:
        run, input_id = self._run, uuid4()
        request = {"tool": call.tool, "arguments": call.arguments or {}}
        if kind == Input.Kind.SIGN_IN and call.source:
            base = settings.FORMATION_PUBLIC_URL
            request = {"source": call.source.name, "url": base and f"{base}/sign-in/{input_id}"}
        elif kind in _GUARDS:
            request["title"] = next((tool["title"] for tool in self._offers(call)), "") or call.tool
        steps = Message.objects.filter(run=run, kind__in=[Message.Kind.PROGRESS, Message.Kind.CARD])
        if kind in CAPABILITIES and (latest := steps.order_by("pk").last()):
            request["after"] = f"{latest.kind}:{latest.key}"
        asked = run.inputs.create(
            id=input_id,
            conversation_id=run.conversation_id,
            call_id=call.id,
            kind=kind,
            answerer=Input.Answerer.READER if kind in CAPABILITIES else Input.Answerer.OPERATOR,
            request=request,
            expires_at=Now() + ANSWER_WINDOW,
        )
        told = Delivery.Kind.INPUT if asked.is_for_reader else Delivery.Kind.APPROVAL
        enqueue(run.conversation, told, run=run, input=asked)
        return asked

    def _offers(self, call: ToolCall) -> list[dict[str, Any]]:
        wanted = (str(call.source_id), call.tool)
        return [tool for tool in self._run.turn.tools if (tool["source_id"], tool["tool"]) == wanted]
