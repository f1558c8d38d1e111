"""Daily roll-ups, which outlive what they count. A figure is the sum of its rows.

Triggers only ever add rows, so that no turn waits for another, and workers fold those of one key into one.
"""

import pgtrigger
from django.db import models
from django.db.models import Q

from apps.agents.models import Agent
from apps.conversations.models import Run, cascading
from formation.database.triggers import after, changed
from formation.limits import ID_CHARACTERS


class RollUp(models.Model):
    agent = cascading(Agent, related_name="+", db_index=False)
    # In UTC, when the run's message arrived.
    day = models.DateField()
    runs = models.IntegerField(db_default=0)
    folded = models.BooleanField(db_default=False)

    class Meta:
        abstract = True


class DailyUsage(RollUp):
    """One actor's tokens on one model. `runs` counts a run once, under the first model that it asked."""

    connector_id = models.UUIDField()
    # Empty once the actor is erased.
    actor_id = models.CharField(max_length=ID_CHARACTERS)
    model = models.CharField(max_length=100)
    # The number of the agent's revision, or 0 if that is not known.
    revision = models.PositiveIntegerField(db_default=0)
    # Counts a run under each model that it asked.
    model_runs = models.IntegerField(db_default=0)
    input_tokens = models.BigIntegerField(db_default=0)
    output_tokens = models.BigIntegerField(db_default=0)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "day"], name="usage_by_agent"),
            models.Index(fields=["connector_id", "actor_id", "day"], name="usage_by_actor"),
            models.Index(fields=["id"], condition=Q(folded=False), name="usage_unfolded"),
        ]


class BudgetCharge(models.Model):
    """Tokens that count against a budget and in no report: an erased actor's, or an estimate. It goes with its day."""

    # A keyed digest of the day, the connection and the actor's id.
    spender = models.CharField(max_length=64)
    day = models.DateField()
    tokens = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["day", "spender"], name="charge_by_spender")]


class DailyRuns(RollUp):
    """Runs that took about as long to their first word. Medians cannot be added up, but these can."""

    # Each band is a tenth wider than the one before. Null for runs with no word.
    band = models.SmallIntegerField(null=True)
    first_word_ms = models.BigIntegerField(db_default=0)
    failures = models.IntegerField(db_default=0)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "day"], name="daily_runs_by_agent"),
            models.Index(fields=["id"], condition=Q(folded=False), name="daily_runs_unfolded"),
        ]


class CountedRun(Run):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = [
            after("count_run", pgtrigger.Insert, "usage_count_run(NEW, 1)"),
            after(
                "recount_run",
                pgtrigger.Update,
                "usage_count_run(OLD, -1), usage_count_run(NEW, 1)",
                changed("created_at", "first_word_at", "status = 'failed'"),
            ),
        ]
