"""The tool sources that a run's audience may use, each with that person's credential if it acts as them."""

from uuid import UUID

from django.db.models import QuerySet

from apps.connectors.capabilities import Capability
from apps.conversations.models import Audience, Run
from apps.tools.credentials import Person, act_as
from apps.tools.models import ToolSource
from formation.database.compiled import Compiled


def usable_sources(run: Run) -> list[ToolSource]:
    conversation = run.conversation
    sources = _usable.all(
        run.agent_id, conversation.audience, conversation.connector_id, conversation.actor_id
    )
    if (
        conversation.audience != Audience.PRIVATE
        or Capability.SIGN_IN not in conversation.connector.capabilities
    ):
        return [source for source in sources if not source.is_per_actor]
    act_as(Person(connector_id=conversation.connector_id, actor_id=conversation.actor_id), sources)
    return sources


@Compiled
def _usable(agent_id: UUID, audience: str, connector_id: UUID, actor_id: str) -> QuerySet[ToolSource]:
    sources = ToolSource.objects.filter(agent_id=agent_id).order_by("created_at")
    return sources.usable_in(audience=audience, connector_id=connector_id, actor_id=actor_id)
