from typing import Any

from django.contrib import admin, messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404

from apps.agents.admin import AgentAdmin
from apps.agents.models import Agent
from apps.console.revisions import entries_of, shown
from apps.definitions.errors import InvalidDefinition
from apps.definitions.models import Revision, latest_number
from apps.definitions.restoring import restore
from formation.admin.display import url_of
from formation.admin.operations import operation

ON_THE_AGENTS_PAGE = 5
PER_PAGE = 25


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 9:
        raise Http404
    return int(text)


def _revision(agent: Agent, number: str) -> Revision:
    return get_object_or_404(agent.revisions, number=_number(number))


@admin.register(Agent)
class RevisedAgentAdmin(AgentAdmin):
    """Adds its revisions, whose figures come from the apps above agents."""

    def _page(self, request: HttpRequest, agent: Agent, template: str, **context: Any) -> HttpResponse:
        return self.render(request, f"console/revisions/{template}.html", original=agent, **context)

    @operation(reads=True)
    def recent_revisions(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        """Fetched by the agent's page once it has loaded, so that counting many runs does not hold the form up."""
        latest = latest_number(agent)[0]
        entries = entries_of(agent, newest=latest, count=ON_THE_AGENTS_PAGE)
        return self._page(request, agent, "table", entries=entries, latest=latest)

    @operation(reads=True)
    def revisions(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        latest = latest_number(agent)[0]
        newest = min(latest, _number(request.GET.get("from", str(latest))))
        return self._page(
            request,
            agent,
            "list",
            title="Revisions",
            entries=entries_of(agent, newest=newest, count=PER_PAGE),
            latest=latest,
            older=max(newest - PER_PAGE, 0),
            newer=newest + PER_PAGE if newest < latest else None,
        )

    @operation(reads=True)
    def revision(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        revision = _revision(agent, request.GET.get("number", ""))
        # With the one before, to compare their figures.
        entries = entries_of(agent, newest=revision.number, count=2)
        return self._page(
            request,
            agent,
            "revision",
            title=str(revision),
            revision=revision,
            entries=entries,
            changes=shown(entries[0].changes),
            latest=latest_number(agent)[0],
        )

    @operation(reads=True)
    def before_restoring(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        revision, latest = _revision(agent, request.GET.get("number", "")), latest_number(agent)[0]
        context: dict[str, Any] = {"revision": revision, "latest": latest}
        try:
            outcome = restore(revision, request.user, dry_run=True)
        except InvalidDefinition as error:
            context["faults"] = error.faults
        else:
            warned = sorted(outcome.changes, key=lambda change: not change.warning)
            context |= {"changes": shown(warned), "notes": outcome.notes}
        return self._page(request, agent, "restore", title=f"Restore revision {revision.number}?", **context)

    @operation()
    def restore(self, request: HttpRequest, agent: Agent) -> HttpResponse | None:
        revision = _revision(agent, request.POST.get("number", ""))
        try:
            outcome = restore(revision, request.user, seen=_number(request.POST.get("seen", "")))
        except InvalidDefinition as error:
            messages.error(request, str(error))
            return HttpResponseRedirect(f"{url_of(agent, 'before_restoring')}?number={revision.number}")
        messages.success(request, f"Restored revision {revision.number}, as revision {outcome.revision}.")
        for note in outcome.notes:
            messages.warning(request, note)
        return None
