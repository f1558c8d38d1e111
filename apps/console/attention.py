"""What needs an operator: calls that wait for a decision, and connections that do not work."""

from datetime import datetime

from django.db.models import Count, Q, QuerySet

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.conversations.models import disclosable
from apps.delivery.models import Delivery
from apps.runtime.models import Approval

# Given up, or refused at its last try and still being retried.
FAILING = Q(status=Delivery.Status.FAILED) | Q(status=Delivery.Status.PENDING) & ~Q(error="")


def to_decide(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """With all that their cards show."""
    pending = approvals.filter(status=Approval.Status.PENDING)
    pending = pending.select_related("call", "run__agent", "run__conversation", "run__question")
    return pending.annotate(disclosable=disclosable("run__conversation_id"))


def failing_deliveries(agents: list[Agent], since: datetime) -> list[tuple[Connector, int]]:
    failing = Delivery.objects.filter(FAILING, created_at__gte=since, run__agent__in=agents)
    counts = dict(failing.order_by().values_list("conversation__connector").annotate(Count("pk")))
    connectors = Connector.objects.filter(pk__in=counts).select_related("agent").order_by("name")
    return [(connector, counts[connector.pk]) for connector in connectors]
