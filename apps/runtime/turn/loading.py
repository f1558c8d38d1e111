"""The rows around a run that a step reads each time. Hold the conversation's lock."""

from uuid import UUID

from django.db.models import QuerySet

from apps.connectors.models import Connector
from apps.conversations.models import Message, Run
from formation.database.compiled import Compiled


def load_parties(run: Run) -> None:
    """Gives it its question, its agent with the model, and its connection. One join would take longer to plan."""
    run.question = _question.get(run.question_id)
    run.conversation.connector = connector = _connector.get(run.conversation.connector_id)
    run.agent = connector.agent


@Compiled
def _question(message_id: int) -> QuerySet[Message]:
    return Message.objects.filter(pk=message_id)


@Compiled
def _connector(connector_id: UUID) -> QuerySet[Connector]:
    return Connector.objects.filter(pk=connector_id).select_related("agent__model")
