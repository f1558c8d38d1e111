"""What needs an operator: calls that wait for a decision, and connections and sign-ins that do not work."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Window
from django.db.models.functions import Coalesce, Now
from django.template.defaultfilters import pluralize
from django.urls import reverse

from apps.agents.models import Agent
from apps.connectors.capabilities import Capability, refusal_message
from apps.connectors.models import Connector, Listener
from apps.connectors.platforms import credentials_of
from apps.connectors.setup import current_faults
from apps.console.statistics import PERIODS, first_day_of, start_of
from apps.conversations.models import disclosable
from apps.delivery.models import Delivery
from apps.runtime.models import Approval
from apps.tools.models import ToolSource
from formation.admin.display import labels_of, with_labels

# Given up, or refused at its last try and still being retried.
FAILING = Q(status=Delivery.Status.FAILED) | Q(status=Delivery.Status.PENDING) & ~Q(error="")
_REMEDIES = {refusal_message(each): f"Turn on “{each.label}” to allow them." for each in Capability}


def to_decide(approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """With all that their cards show."""
    pending = approvals.filter(status=Approval.Status.PENDING)
    pending = pending.select_related("run__agent", "run__conversation", "run__question")
    return pending.annotate(disclosable=disclosable("run__conversation_id"))


def failing_sign_ins(agents: list[Agent]) -> QuerySet[ToolSource]:
    sources = ToolSource.objects.live().filter(agent__in=agents, enabled=True, auth=ToolSource.Auth.PER_ACTOR)
    return sources.exclude(sign_in_problem="").defer("listing").select_related("agent").order_by("name")


@dataclass(frozen=True)
class Problem:
    connector: Connector
    title: str
    detail: str
    last_at: datetime | None = None
    url: str = ""


def problems_of(connectors: list[Connector], *, days: int = PERIODS[0]) -> list[Problem]:
    by_id = {connector.pk: connector for connector in connectors}
    listeners = Listener.objects.filter(connector__in=by_id, held_until__gt=Now()).exclude(error="")
    return [
        *(_reported(by_id[one.connector_id], "No messages are received", one.error) for one in listeners),
        *(
            _reported(by_id[fault.connector_id], fault.get_code_display(), fault.message, fault.last_at)
            for fault in current_faults().filter(connector__in=by_id)
        ),
        *_failing_deliveries(by_id, first_day_of(days)),
    ]


def _reported(connector: Connector, title: str, message: str, last_at: datetime | None = None) -> Problem:
    return Problem(connector, title, _REMEDIES.get(message) or in_page_words(connector, message), last_at)


def in_page_words(connector: Connector, message: str) -> str:
    labels = {credential.name: credential.label for credential in credentials_of(connector.kind)}
    return with_labels(message, labels_of(Connector) | labels)


def _failing_deliveries(connectors: dict[UUID, Connector], first_day: date) -> Iterator[Problem]:
    failing = Delivery.objects.filter(
        FAILING, created_at__gte=start_of(first_day), conversation__connector__in=connectors
    )
    of = "conversation__connector_id"
    latest = failing.order_by(of, Coalesce("finished_at", "created_at").desc()).distinct(of)
    for connector_id, count, error in latest.values_list(of, Window(Count("pk"), partition_by=of), "error"):
        query = {"connection": str(connector_id), "status": "failed", "from": str(first_day)}
        yield Problem(
            connectors[connector_id],
            f"{count:,} failed deliver{pluralize(count, 'y,ies')}",
            f"The latest: {error}" if count > 1 else error,
            url=reverse("admin:delivery_delivery_changelist", query=query),
        )
