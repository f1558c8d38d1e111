"""What a run does next. It follows from the ledger, and is recorded there before it is done."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.conversations.fence import Fence, owning
from apps.conversations.models import Run, disclosable
from apps.runtime.models import Turn
from apps.runtime.temporal.workflows import Next
from apps.runtime.tools.ledger import Reservation, reserve_calls
from apps.runtime.turn.attempts import ModelRequest, begin_attempt
from apps.runtime.turn.loading import load_parties
from apps.runtime.turn.opening import Listings, Preparation, open_turn
from formation.database.compiled import Compiled

Move = Preparation | list[Reservation] | ModelRequest | Next


def go_on(fence: Fence, listings: Listings | None = None) -> Move:
    with owning(fence) as run:
        return next_move(run, listings=listings)


def next_move(run: Run, *, starting: bool = False, listings: Listings | None = None) -> Move:
    """Hold the conversation's lock. `starting` says that the run has only now left the queue."""
    load_parties(run)
    if turn := None if starting else _turn.first(run.pk):
        run.turn = turn
        return reserve_calls(run) or begin_attempt(run)
    if preparation := open_turn(run, listings):
        return preparation
    run.turn = _turn.get(run.pk)
    return begin_attempt(run, is_first=True)


@Compiled
def _turn(run_id: UUID) -> QuerySet[Any]:
    return Turn.objects.filter(pk=run_id).annotate(disclosable=disclosable("run__conversation_id"), now=Now())
