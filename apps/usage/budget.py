"""An agent's daily limit on each actor's tokens."""

from datetime import UTC, datetime, time, timedelta
from math import ceil
from uuid import UUID

from django.db.models import QuerySet, Sum
from django.utils import timezone

from apps.agents.models import Agent
from apps.usage.models import DailyUsage
from formation.database.compiled import Compiled
from formation.errors import Refusal


def check_budget(*, agent_id: UUID, connector_id: UUID, actor_id: str) -> None:
    budget = _budget.get(agent_id)
    if budget is None:
        return
    now = timezone.now()
    today = DailyUsage.objects.filter(connector_id=connector_id, actor_id=actor_id, day=now.date())
    if (today.aggregate(spent=Sum("input_tokens") + Sum("output_tokens"))["spent"] or 0) >= budget:
        midnight = datetime.combine(now.date() + timedelta(days=1), time.min, UTC)
        raise Refusal(
            429,
            "over_budget",
            "The limit on tokens for today has been reached. It starts afresh at 00:00 UTC.",
            retry_after=ceil((midnight - now).total_seconds()),
        )


@Compiled
def _budget(agent_id: UUID) -> QuerySet[Agent, int | None]:
    return Agent.objects.filter(pk=agent_id).values_list("daily_tokens_per_actor", flat=True)
