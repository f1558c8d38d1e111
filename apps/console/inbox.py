"""The paused conversations, in the order in which people should answer them."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Left, Now
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.console.attention import FAILING
from apps.conversations.models import Conversation, Message
from apps.delivery.models import Delivery

_MOST_SHOWN = 200
_CHARACTERS = 300
_FAILURES_SHOWN_FOR = timedelta(days=3)


def _connectors(user: Any) -> QuerySet[Connector]:
    return Connector.objects.live().filter(agent__in=Agent.objects.staffed_by(user))


def paused_for(user: Any) -> QuerySet[Conversation]:
    return Conversation.objects.filter(connector__in=_connectors(user), paused_at__isnull=False)


def _by_wait(paused: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """`waiting_since` is null once staff have had the last word."""
    messages = Message.objects.filter(conversation=OuterRef("pk"), removed=False)
    replies = messages.filter(role=Message.Role.STAFF, created_at__gte=OuterRef("paused_at"))
    unanswered = messages.filter(role=Message.Role.USER, position__gt=OuterRef("answered_to"))
    return (
        paused.alias(answered_to=Subquery(replies.order_by("-position").values("position")[:1]))
        .annotate(
            waiting_since=Case(
                When(answered_to=None, then="paused_at"),
                default=Subquery(unanswered.order_by("position").values("created_at")[:1]),
            )
        )
        .order_by(F("waiting_since").asc(nulls_last=True), "-updated_at", "pk")
    )


def _rows(user: Any) -> list[Any]:
    latest = Message.objects.filter(conversation=OuterRef("pk"), removed=False).order_by("-position", "-pk")
    rows: list[Any] = list(
        _by_wait(paused_for(user)).annotate(
            agent_name=F("connector__agent__name"),
            connection_name=F("connector__name"),
            reason=Left("handover__text", _CHARACTERS),
            user_name=Subquery(latest.filter(role=Message.Role.USER).values("actor_name")[:1]),
            last_id=Subquery(latest.exclude(role=Message.Role.APP).values("pk")[:1]),
        )[:_MOST_SHOWN]
    )
    last = Message.objects.only("actor_name").annotate(start=Left("text", _CHARACTERS))
    by_id = last.in_bulk([row.last_id for row in rows])
    for row in rows:
        row.last = by_id.get(row.last_id)
    return rows


def _undelivered(user: Any) -> QuerySet[Delivery]:
    """Paused or not, since their writers may have moved on. A later reply that arrived settles one."""
    replies = Delivery.objects.filter(kind=Delivery.Kind.STAFF_MESSAGE)
    later = replies.filter(
        conversation=OuterRef("conversation"),
        created_at__gt=OuterRef("created_at"),
        status=Delivery.Status.DELIVERED,
    )
    return replies.filter(
        FAILING | Q(status=Delivery.Status.WITHHELD),
        ~Exists(later),
        conversation__connector__in=_connectors(user),
        created_at__gt=Now() - _FAILURES_SHOWN_FOR,
    ).select_related("conversation", "message")[:_MOST_SHOWN]


def page(request: HttpRequest) -> HttpResponse:
    context = {
        **admin.site.each_context(request),
        "title": "Inbox",
        "conversations": _rows(request.user),
        "undelivered": _undelivered(request.user),
    }
    return TemplateResponse(request, "console/inbox.html", context)


def count(request: HttpRequest) -> HttpResponse:
    return HttpResponse(str(paused_for(request.user).count()), content_type="text/plain")
