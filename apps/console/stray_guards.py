"""Tool sources that hold tools back, because one of their guards matches no tool."""

from apps.agents.models import Agent
from apps.tools.guards import StrayGuards
from apps.tools.models import ToolSource


def stray_guards_of(agents: list[Agent]) -> list[tuple[ToolSource, StrayGuards]]:
    sources = ToolSource.objects.live().filter(agent__in=agents, enabled=True)
    guarded = sources.exclude(approval_required=[], confirmation_required=[]).defer("listing")
    found = ((source, source.stray_guards()) for source in guarded.select_related("agent").order_by("name"))
    return [(source, strays) for source, strays in found if strays.names]
