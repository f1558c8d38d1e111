"""What each revision changed, and how its runs went."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db.models import Count, F, Q, QuerySet, Sum
from django.http import HttpRequest
from django.urls import reverse

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.conversations.models import Message, Rating, Run, RunStatus
from apps.definitions.changes import Change, changes_between
from apps.definitions.differences import lines_of
from apps.definitions.documents import CONNECTIONS, NOTHING, SOURCES, state_at
from apps.definitions.models import Revision
from apps.runtime.models import Attempt
from apps.tools.models import ToolSource
from formation.admin.display import labels_of

_MODELS: dict[str, Any] = {"": Agent, SOURCES: ToolSource, CONNECTIONS: Connector}


class RevisionFilter(admin.SimpleListFilter):
    """For the runs that a figure counts. It is shown only while it applies."""

    title = parameter_name = "revision"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(number, f"Revision {number}")] if (number := self.value()) else []

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        number = self.value() or ""
        return queryset.filter(turn__revision=number[:20]) if number.isdecimal() else queryset.none()


@dataclass
class Entry:
    revision: Revision
    changes: list[Change]
    runs: int = 0
    failures: int = 0
    tokens: int = 0
    good: int = 0
    bad: int = 0

    @property
    def summary(self) -> str:
        if self.revision.number == 1:
            return "The first revision"
        return ", ".join(map(title_of, self.changes))

    @property
    def tokens_per_run(self) -> int:
        return round(self.tokens / self.runs)

    @property
    def runs_url(self) -> str:
        runs = reverse("admin:conversations_run_changelist")
        return f"{runs}?agent={self.revision.agent_id}&revision={self.revision.number}"


def entries_of(agent: Agent, *, newest: int, count: int) -> list[Entry]:
    revisions = list(agent.revisions.filter(number__lte=newest).order_by("-number")[: count + 1])
    states = [*map(state_at, revisions), NOTHING]
    entries = {
        revision.number: Entry(revision, changes_between(states[index + 1], states[index]))
        for index, revision in enumerate(revisions[:count])
    }
    # From the runs themselves, and not the roll-ups, so that each figure is that of the list which it opens.
    runs = Run.objects.filter(agent=agent, turn__revision__in=entries)
    of_runs = {"run__agent": agent, "run__turn__revision__in": entries}
    by_run: dict[str, Any] = {"of": F("run__turn__revision")}
    figures: Any
    for figures in (
        *runs.values(of=F("turn__revision")).annotate(
            runs=Count("pk"), failures=Count("pk", filter=Q(status=RunStatus.FAILED))
        ),
        *Attempt.objects.filter(**of_runs)
        .values(**by_run)
        .annotate(tokens=Sum("input_tokens", default=0) + Sum("output_tokens", default=0)),
        *Message.objects.filter(rating__gt="", **of_runs)
        .values(**by_run)
        .annotate(
            good=Count("pk", filter=Q(rating=Rating.UP)), bad=Count("pk", filter=Q(rating=Rating.DOWN))
        ),
    ):
        vars(entries[figures["of"]]).update(figures)
    return list(entries.values())


def title_of(change: Change) -> str:
    model = _MODELS[change.section]
    if not change.field:
        name = f" “{change.name}”" if change.name else ""
        return f"{change.action.capitalize()} the {model._meta.verbose_name}{name}"
    label = labels_of(model).get(change.field, change.field)
    return f"{change.name}: {label}" if change.name else str(label)


def shown(changes: list[Change]) -> list[dict[str, Any]]:
    return [{"title": title_of(each), "warning": each.warning, "lines": lines_of(each)} for each in changes]
