"""Filters for lists whose rows belong to a conversation."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from apps.agents.support import agents_on_page
from apps.connectors.models import Connector
from formation.admin.display import visible_edges
from formation.text import storable


class ConnectionFilter(admin.SimpleListFilter):
    title = parameter_name = "connection"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        connectors = Connector.objects.filter(agent__in=agents_on_page(request))
        named = connectors.order_by("agent__name", "name").values_list("pk", "agent__name", "name")
        return [(str(pk), f"{agent} · {name}") for pk, agent, name in named]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if self.value() in dict(self.lookup_choices):
            return queryset.filter(conversation__connector=self.value())
        return queryset.none() if self.value() else queryset


class ActorFilter(admin.SimpleListFilter):
    """Runs by who asked, where a search would also match keys and ids. It shows only while a link has set it."""

    title = parameter_name = "actor"

    def value(self) -> str:
        return storable(super().value() or "")

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(self.value(), visible_edges(self.value()))] if self.value() else []

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(question__actor_id=self.value())
