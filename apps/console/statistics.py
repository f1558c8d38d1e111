"""Runs, failures, time to first word and tokens: by day, by agent and in all."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from apps.agents.models import Agent

PERIODS = (7, 14, 30)

_RUNS = """
    SELECT (created_at AT TIME ZONE 'UTC')::date AS day, agent_id,
        count(*), count(*) FILTER (WHERE status = 'failed'),
        percentile_cont(0.5) WITHIN GROUP (ORDER BY date_part('epoch', first_word_at - created_at))
    FROM conversations_run
    WHERE agent_id = ANY (%s) AND created_at >= %s
    GROUP BY GROUPING SETS (day, agent_id, ())
"""
_TOKENS = """
    SELECT (created_at AT TIME ZONE 'UTC')::date AS day, agent_id,
        coalesce(sum(input_tokens), 0)::bigint, coalesce(sum(output_tokens), 0)::bigint
    FROM (
        SELECT run.created_at, run.agent_id, attempt.input_tokens, attempt.output_tokens
        FROM conversations_run run JOIN runtime_attempt attempt ON attempt.run_id = run.id
        UNION ALL
        SELECT started_at, agent_id, input_tokens, output_tokens FROM runtime_removedattempt
    ) spent
    WHERE agent_id = ANY (%s) AND created_at >= %s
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
    parameters: list[Any] = [[agent.pk for agent in agents], start_of(first_day)]
    # Keyed by day, by agent's id, and by None for the total.
    figures: defaultdict[Any, Figures] = defaultdict(Figures)
    with connection.cursor() as cursor:
        cursor.execute(_RUNS, parameters)
        for day, agent_id, runs, failures, first_word in cursor.fetchall():
            figures[day or agent_id] = Figures(runs, failures, first_word)
        cursor.execute(_TOKENS, parameters)
        for day, agent_id, input_tokens, output_tokens in cursor.fetchall():
            for group in (day, agent_id, None):
                figures[group].input_tokens += input_tokens
                figures[group].output_tokens += output_tokens
    return Statistics(
        by_day={day: figures[day] for day in calendar},
        by_agent={agent: figures[agent.pk] for agent in agents},
        total=figures[None],
    )
