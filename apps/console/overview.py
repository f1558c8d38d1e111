"""The first page: what needs an operator now, and how the last days went."""

from collections.abc import Iterable
from datetime import timedelta

from django.contrib import admin
from django.db import connection
from django.db.models import Count, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.agents.models import Agent, LanguageModel
from apps.connectors.models import Connector
from apps.console.attention import failing_sign_ins, problems_of, to_decide
from apps.console.charts import charts_of
from apps.console.statistics import PERIODS, first_day_of, start_of, statistics_of, top_actors_of
from apps.console.stray_guards import stray_guards_of
from apps.conversations.line import awaiting_a_worker, longest_wait
from apps.conversations.models import Run
from apps.gateway.models import IgnoredMessage
from apps.runtime.models import Approval
from apps.runtime.temporal.client import count_pollers

# Any run waits a moment.
NOTABLE_WAIT = timedelta(seconds=2)


def pending_approvals(agents: Iterable[Agent]) -> QuerySet[Approval]:
    return Approval.objects.filter(status=Approval.Status.PENDING, run__agent__in=agents)


def _selection(request: HttpRequest) -> tuple[list[Agent], list[Agent], int]:
    """The operator's agents, those of them to show, and the number of days."""
    agents = list(Agent.objects.operated_by(request.user).only("name").order_by("name"))
    wanted = request.GET.get("agent")
    shown = [agent for agent in agents if not wanted or str(agent.pk) == wanted]
    if wanted and not shown:
        raise Http404
    days = next((period for period in PERIODS if str(period) == request.GET.get("days")), PERIODS[0])
    return agents, shown, days


def page(request: HttpRequest) -> HttpResponse:
    agents, shown, days = _selection(request)
    first_day = first_day_of(days)
    ignored = IgnoredMessage.objects.filter(connector__agent__in=shown, created_at__gte=start_of(first_day))
    reasons = ignored.values_list("reason").annotate(count=Count("pk")).order_by("-count")
    approvals = pending_approvals(shown)
    context = {
        **admin.site.each_context(request),
        "title": "Overview",
        "agents": agents,
        "periods": PERIODS,
        "days": days,
        "first_day": first_day.isoformat(),
        "approvals": to_decide(approvals).order_by("created_at")[:10],
        "problems": problems_of(list(Connector.objects.live().filter(agent__in=shown)), days=days),
        "stray_guards": stray_guards_of(shown),
        "failing_sign_ins": failing_sign_ins(shown),
        "ignored": [(reason, IgnoredMessage.Reason(reason).label, count) for reason, count in reasons],
        "has_run": Run.objects.filter(agent__in=agents).exists(),
        "model": LanguageModel.objects.last(),
        "connection": Connector.objects.live()
        .filter(agent__in=agents)
        .order_by("-streaming_enabled")
        .first(),
    }
    return TemplateResponse(request, "console/overview.html", context)


# The overview fetches these two once it has loaded, as either can be slow.


def charts(request: HttpRequest) -> HttpResponse:
    _, shown, days = _selection(request)
    statistics = statistics_of(shown, days=days)
    context = {
        "statistics": statistics,
        "charts": charts_of(statistics, agent_id=request.GET.get("agent", "")),
        "first_day": min(statistics.by_day),
        "top_actors": top_actors_of(shown, days=days),
    }
    return TemplateResponse(request, "console/charts.html", context)


def workers(request: HttpRequest) -> HttpResponse:
    waiting = awaiting_a_worker().filter(agent__in=Agent.objects.operated_by(request.user))
    wait = longest_wait(waiting)
    backlog = (
        {"count": waiting.count(), "seconds": round(wait.total_seconds())}
        if wait and wait > NOTABLE_WAIT
        else None
    )
    # Back to the pool, as Temporal may be slow to answer.
    connection.close()
    return TemplateResponse(request, "console/workers.html", {"pollers": count_pollers(), "backlog": backlog})
