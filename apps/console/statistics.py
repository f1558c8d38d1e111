"""Runs, failures, time to first word, tokens and ratings: by day, by agent and in all."""

from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate
from statistics import fmean
from typing import Any

from django.db import connection
from django.db.models import Count, Q, Sum
from django.db.models.functions import TruncDate
from django.utils import timezone

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.conversations.models import Message, Rating
from apps.usage.models import DailyUsage
from apps.usage.reports import top_actors

PERIODS = (7, 14, 30)
TOP_ACTORS = 10

_RUNS = """
    SELECT day, agent_id, sum(runs)::bigint, sum(failures)::bigint,
        array_agg(runs ORDER BY band) FILTER (WHERE band IS NOT NULL AND runs > 0),
        array_agg(first_word_ms / runs ORDER BY band) FILTER (WHERE band IS NOT NULL AND runs > 0)
    FROM (
        SELECT day, agent_id, band, sum(runs) AS runs, sum(failures) AS failures,
            sum(first_word_ms::float) AS first_word_ms
        FROM usage_dailyruns WHERE agent_id = ANY (%s) AND day >= %s
        GROUP BY band, GROUPING SETS (day, agent_id, ())
    ) bands
    GROUP BY day, agent_id
"""


@dataclass
class Figures:
    runs: int = 0
    failures: int = 0
    first_word: float | None = None
    """The median, in seconds from the message's arrival."""
    input_tokens: int = 0
    output_tokens: int = 0
    good_ratings: int = 0
    bad_ratings: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Statistics:
    by_day: dict[date, Figures]
    by_agent: dict[Agent, Figures]
    total: Figures


def first_day_of(days: int) -> date:
    return timezone.now().date() - timedelta(days=days - 1)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def statistics_of(agents: list[Agent], *, days: int) -> Statistics:
    first_day = first_day_of(days)
    calendar = [first_day + timedelta(days=offset) for offset in range(days)]
    # Keyed by day, by agent's id, and by None for the total.
    figures: defaultdict[Any, Figures] = defaultdict(Figures)
    with connection.cursor() as cursor:
        cursor.execute(_RUNS, [[agent.pk for agent in agents], first_day])
        for day, agent_id, runs, failures, counts, means in cursor.fetchall():
            figures[day or agent_id] = Figures(runs, failures, counts and _median(counts, means) / 1000)
    usage = DailyUsage.objects.filter(agent__in=agents, day__gte=first_day)
    sums = usage.values_list("day", "agent").annotate(Sum("input_tokens"), Sum("output_tokens"))
    for day, agent_id, input_tokens, output_tokens in sums:
        for group in (day, agent_id, None):
            figures[group].input_tokens += input_tokens
            figures[group].output_tokens += output_tokens
    for day, agent_id, good, bad in _ratings(agents, first_day):
        for group in (day, agent_id, None):
            figures[group].good_ratings += good
            figures[group].bad_ratings += bad
    return Statistics(
        by_day={day: figures[day] for day in calendar},
        by_agent={agent: figures[agent.pk] for agent in agents},
        total=figures[None],
    )


def _ratings(agents: list[Agent], first_day: date) -> Any:
    """No roll-up has these: readers change them, and they are erased with their answers."""
    rated = Message.objects.filter(
        rating__gt="", run__agent__in=agents, run__created_at__gte=start_of(first_day)
    )
    good, bad = (Count("pk", filter=Q(rating=rating)) for rating in (Rating.UP, Rating.DOWN))
    return rated.values_list(TruncDate("run__created_at"), "run__agent").annotate(good=good, bad=bad)


def _median(counts: list[int], means: list[float]) -> float:
    """Of values that lie in ordered bands, each taken to be at its band's mean."""
    ends = list(accumulate(counts))
    return fmean(means[bisect(ends, middle)] for middle in ((ends[-1] - 1) // 2, ends[-1] // 2))


def top_actors_of(agents: list[Agent], *, days: int) -> list[dict[str, Any]]:
    usage = DailyUsage.objects.filter(agent__in=agents, day__gte=first_day_of(days))
    actors = top_actors(usage, count=TOP_ACTORS)
    connectors = Connector.objects.select_related("agent").in_bulk({each["connector_id"] for each in actors})
    return [{**each, "connector": connectors.get(each["connector_id"])} for each in actors]
