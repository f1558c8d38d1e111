"""The tool sources that a run's audience may use."""

from uuid import UUID

from django.db.models import QuerySet

from apps.conversations.models import Run
from apps.tools.models import ToolSource
from formation.database.compiled import Compiled


def usable_sources(run: Run) -> list[ToolSource]:
    conversation = run.conversation
    return _usable.all(run.agent_id, conversation.audience, conversation.connector_id, conversation.actor_id)


@Compiled
def _usable(agent_id: UUID, audience: str, connector_id: UUID, actor_id: str) -> QuerySet[ToolSource]:
    sources = ToolSource.objects.filter(agent_id=agent_id).order_by("created_at")
    return sources.usable_in(audience=audience, connector_id=connector_id, actor_id=actor_id)
