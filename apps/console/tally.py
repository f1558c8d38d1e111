"""Why a list of runs may differ from the overview's figure that opened it.

The overview reads the roll-up, which outlives erasure, and the list reads the runs that are left.
"""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet, Sum
from django.template.defaultfilters import pluralize

from apps.agents.models import Agent
from apps.runtime.models import Attempt
from apps.usage.models import DailyRuns, DailyUsage

_PERIOD = {"agent": "agent", "from": "day__gte", "to": "day__lte"}
_PERSON = {"connection": "connector_id", "actor": "actor_id"}
_ERASED = "Its figures keep counting what has since been erased."


@dataclass(frozen=True)
class Tally:
    tokens: str = ""
    """What the listed runs used."""
    difference: str = ""


def tally_of(listed: Any, user: Any) -> Tally:
    """Empty unless the list's filters are those of a figure."""
    specs = {spec.parameter_name: spec for spec in listed.filter_specs if spec.value()}
    try:
        chosen = {
            name: spec.day() if name in ("from", "to") else spec.value() for name, spec in specs.items()
        }
    except ValidationError:
        return Tally()
    others = {name: value for name, value in chosen.items() if name not in _PERIOD}
    failures, of_person = others == {"status": "failed"}, others.keys() == _PERSON.keys()
    if listed.query or not chosen.get("from") or (others and not failures and not of_person):
        return Tally()
    # Such a filter matches nothing, and its value may be no id at all.
    if any(spec.lookup_choices and spec.value() not in dict(spec.lookup_choices) for spec in specs.values()):
        return Tally()
    if listed.paginator.more_than:
        return Tally(difference="The overview's figures also count runs that have since been erased.")

    columns = _PERIOD | _PERSON
    scope = {columns[name]: value for name, value in chosen.items() if name in columns}
    operated = Agent.objects.operated_by(user)
    usage = DailyUsage.objects.filter(agent__in=operated, **scope)
    rows = usage if of_person else DailyRuns.objects.filter(agent__in=operated, **scope)
    # The roll-up first, so that a run that arrives meanwhile is not taken for an erased one.
    counted = rows.aggregate(runs=Sum("failures" if failures else "runs", default=0))["runs"]
    spent = None if failures else _tokens(usage)
    runs = listed.queryset.order_by()
    theirs = runs.filter(agent__in=operated)
    used = _tokens(Attempt.objects.filter(run__in=runs.values("pk")))
    left = theirs.count()

    reasons = []
    if counted > left or (spent and sum(spent) > sum(used)):
        reasons.append(_ERASED)
    if of_person and theirs.filter(attempts=None).exists():
        reasons.append("For an actor, it counts only the runs that reached a model.")
    if counted and runs.exclude(agent__in=operated).exists():
        reasons.append("It leaves out the agents that you only support.")
    figure = f"{counted:,} {'failure' if failures else 'run'}{pluralize(counted)}"
    figure += f", with {_in_words(spent)}" if spent and any(spent) else ""
    return Tally(_in_words(used), f"The overview counts {figure}. {' '.join(reasons)}" if reasons else "")


def _tokens(rows: QuerySet) -> tuple[int, int]:
    sums = rows.aggregate(taken=Sum("input_tokens", default=0), given=Sum("output_tokens", default=0))
    return sums["taken"], sums["given"]


def _in_words(tokens: tuple[int, int]) -> str:
    return f"{tokens[0]:,} tokens in and {tokens[1]:,} out"
