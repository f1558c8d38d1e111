"""Keeping each operator to their own agents."""

from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest

from apps.agents.models import Agent
from formation.admin.base import Page
from formation.admin.display import link


class AgentFilter(admin.SimpleListFilter):
    title = "agent"
    parameter_name = "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.model_admin = model_admin
        agents = Agent.objects.operated_by(request.user).order_by("name")
        return [(str(pk), name) for pk, name in agents.values_list("pk", "name")]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if not self.value():
            return queryset
        known = self.value() in dict(self.lookup_choices)
        return self.model_admin.of_agents(queryset, [self.value()]) if known else queryset.none()


def choice_filter(field: str, choices: Any) -> type[admin.SimpleListFilter]:
    class ChoiceFilter(admin.SimpleListFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
            return choices.choices

        def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
            if not self.value():
                return queryset
            return (
                queryset.filter(**{field: self.value()})
                if self.value() in choices.values
                else queryset.none()
            )

    return ChoiceFilter


class AgentScoped(Page):
    agent_path = "agent"
    """The lookup that leads from the model to its agent."""

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        everything = super().get_queryset(request)
        if request.user.is_superuser:
            return everything
        # Given the ids and not a subquery, the planner knows how busy these agents are.
        operated = list(Agent.objects.operated_by(request.user).values_list("pk", flat=True))
        return self.of_agents(everything, operated)

    def of_agents(self, queryset: QuerySet, agent_ids: list[Any]) -> QuerySet:
        return queryset.filter(**{f"{self.agent_path}__in": agent_ids})

    @admin.display(description="agent")
    def agent_link(self, row: Model) -> str:
        return link(attrgetter(self.agent_path.replace("__", "."))(row))

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.related_model is Agent:
            agents = Agent.objects.operated_by(request.user).order_by("name")
            options.update(queryset=agents, empty_label="Choose an agent")
            if len(only := agents[:2]) == 1:
                options["initial"] = only[0].pk
        return super().formfield_for_foreignkey(db_field, request, **options)
