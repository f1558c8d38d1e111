"""Keeping operators and support staff to their own agents."""

from operator import attrgetter
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Model, Q, QuerySet
from django.http import HttpRequest

from apps.agents.models import Agent
from apps.agents.support import agents_on_page
from formation.admin.base import Page
from formation.admin.display import link


class AgentFilter(admin.SimpleListFilter):
    title = "agent"
    parameter_name = "agent"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.model_admin = model_admin
        agents = agents_on_page(request).order_by("name")
        return [(str(pk), name) for pk, name in agents.values_list("pk", "name")]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if not self.value():
            return queryset
        known = self.value() in dict(self.lookup_choices)
        return self.model_admin.of_agents(queryset, [self.value()]) if known else queryset.none()


def choice_filter(field: str, choices: Any, **meanings: Q) -> type[admin.SimpleListFilter]:
    """`meanings` are for choices that cover more than the rows with that value."""

    class ChoiceFilter(admin.SimpleListFilter):
        title = parameter_name = field

        def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
            return choices.choices

        def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
            if not self.value():
                return queryset
            if self.value() not in choices.values:
                return queryset.none()
            return queryset.filter(meanings.get(str(self.value()), Q((field, self.value()))))

    return ChoiceFilter


class NamedWithinAgent(forms.BaseModelForm):
    """Refuses a second connection or source of one name, which is what Back and Save would make."""

    def clean(self) -> dict[str, Any] | None:
        agent = self.cleaned_data.get("agent", self.instance.agent_id)
        others = type(self.instance).objects.live().filter(agent=agent).exclude(pk=self.instance.pk)
        if "name" in self.changed_data and others.filter(name=self.cleaned_data.get("name")).exists():
            self.add_error(
                "name", f"This agent already has a {self.instance._meta.verbose_name} of this name."
            )
        return super().clean()


class AgentScoped(Page):
    agent_path = "agent"
    """The lookup that leads from the model to its agent."""

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        everything = super().get_queryset(request)
        if request.user.is_superuser:
            return everything
        # Given the ids and not a subquery, the planner knows how busy these agents are.
        return self.of_agents(everything, list(agents_on_page(request).values_list("pk", flat=True)))

    def get_list_display(self, request: HttpRequest) -> Any:
        """An agent's page is closed to its support staff."""
        if request.user.is_superuser or not Agent.objects.filter(support=request.user.pk).exists():
            return self.list_display
        return ["agent_name" if column == "agent_link" else column for column in self.list_display]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        return form if self.model is Agent else type(form.__name__, (NamedWithinAgent, form), {})

    def of_agents(self, queryset: QuerySet, agent_ids: list[Any]) -> QuerySet:
        return queryset.filter(**{f"{self.agent_path}__in": agent_ids})

    @admin.display(description="agent")
    def agent_link(self, row: Model) -> str:
        return link(self.agent_of(row))

    @admin.display(description="agent")
    def agent_name(self, row: Model) -> str:
        return self.agent_of(row).name

    def agent_of(self, row: Model) -> Agent:
        return attrgetter(self.agent_path.replace("__", "."))(row)

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.related_model is Agent:
            agents = Agent.objects.operated_by(request.user).order_by("name")
            options.update(queryset=agents, empty_label="Choose an agent")
            if len(only := agents[:2]) == 1:
                options["initial"] = only[0].pk
        return super().formfield_for_foreignkey(db_field, request, **options)
