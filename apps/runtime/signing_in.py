"""An actor gets a credential, from their app or by bringing a code, and the runs that waited for it go on."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now

from apps.conversations.locking import lock
from apps.conversations.models import ACTIVE, Audience, Conversation, Input, Run
from apps.runtime.models import ToolCall
from apps.runtime.tools import inputs
from apps.tools import credentials
from apps.tools.credentials import Person
from apps.tools.models import ToolSource

WRONG_CODES = 5


def pending_sign_ins() -> QuerySet[Input]:
    return Input.objects.filter(kind=Input.Kind.SIGN_IN, status=Input.Status.PENDING, expires_at__gt=Now())


def pending_for(actor: Person) -> QuerySet[Input]:
    return pending_sign_ins().filter(run__in=_active_runs(actor))


def source_of(asked: Input) -> UUID:
    return ToolCall.objects.values_list("source", flat=True).get(pk=asked.call_id)


def put_token(actor: Person, source: ToolSource, token: str, expires_at: datetime | None) -> None:
    with _holding_still(actor):
        credentials.put_token(actor, source, token, expires_at)
        _go_on(actor, source.pk)


def bring_code(actor: Person, code: str, asked: QuerySet[Input]) -> bool:
    """Whether it was good for one of these sign-ins, which are the actor's. If not, it counts against them."""
    with _holding_still(actor):
        pending = asked & pending_for(actor)
        for source_id in map(source_of, pending):
            if credentials.redeem(actor, code, source_id):
                _go_on(actor, source_id)
                return True
        pending.update(wrong_codes=F("wrong_codes") + 1)
        for exhausted in pending.filter(wrong_codes__gte=WRONG_CODES):
            inputs.withdraw(exhausted)
        return False


def _active_runs(actor: Person) -> QuerySet[Run]:
    return Run.objects.filter(
        status__in=ACTIVE,
        conversation__connector=actor.connector_id,
        conversation__actor_id=actor.actor_id,
        conversation__audience=Audience.PRIVATE,
    )


@contextmanager
def _holding_still(actor: Person) -> Iterator[None]:
    """So that a run which is about to ask for a sign-in either sees the credential, or is seen to have asked."""
    with transaction.atomic():
        for conversation_id in sorted(_active_runs(actor).values_list("conversation", flat=True)):
            with suppress(Conversation.DoesNotExist):
                lock(conversation_id)
        yield


def _go_on(actor: Person, source_id: UUID) -> None:
    # Also of a run that has yet to ask, because its other calls are still running.
    refused = ToolCall.objects.filter(run__in=_active_runs(actor), source=source_id, was_unauthorized=True)
    refused.update(was_unauthorized=False)
    waiting = inputs.sign_ins_to(source_id) & pending_for(actor)
    for asked in waiting.select_related("run"):
        inputs.answer(asked.run, waiting.filter(pk=asked.pk), {})
