"""Sums of the roll-up of usage."""

from typing import Any

from django.db.models import F, QuerySet, Sum

from apps.usage.models import DailyUsage

GROUPINGS = {
    "day": ("day",),
    "model": ("model",),
    "actor": ("actor_id", "connector_id"),
    "revision": ("revision",),
}


def totals(usage: QuerySet[DailyUsage], *, by: str) -> QuerySet[DailyUsage, dict[str, Any]]:
    return usage.values(*GROUPINGS[by]).annotate(
        run_count=Sum("model_runs" if by == "model" else "runs"),
        tokens_in=Sum("input_tokens"),
        tokens_out=Sum("output_tokens"),
    )


def top_actors(usage: QuerySet[DailyUsage], *, count: int) -> list[dict[str, Any]]:
    return list(totals(usage, by="actor").order_by(-F("tokens_in") - F("tokens_out"), "actor_id")[:count])
