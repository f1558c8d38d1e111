from typing import Any

from django.db.models import QuerySet
from rest_framework import permissions
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request

from apps.agents.api.serializers import AgentSerializer, ModelSerializer
from apps.agents.models import Agent, LanguageModel
from formation.api.views import Editable, Readable

SLUG = r"[-\w]+"


class IsSuperuser(permissions.BasePermission):
    message = "Only a superuser may see or change models."

    def has_permission(self, request: Request, view: Any) -> bool:
        return bool(request.user.is_superuser)


class Models(Editable):
    queryset = LanguageModel.objects.all()
    serializer_class = ModelSerializer
    permission_classes = [IsSuperuser]
    lookup_field = "name"
    lookup_value_regex = r"[-\w.:]+"
    ordering = ("name",)


class Agents(Editable):
    serializer_class = AgentSerializer
    lookup_field = "slug"
    lookup_value_regex = SLUG
    ordering = ("slug",)

    def get_queryset(self) -> QuerySet[Agent]:
        agents = Agent.objects.operated_by(self.request.user)
        return agents.select_related("model", "fallback_model").prefetch_related("operators")


class UnderAgent(Readable):
    """Routes below /api/agents/{slug}, which only that agent's operators reach."""

    agent_lookup = "agent"

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.agent = get_object_or_404(Agent.objects.operated_by(request.user), slug=kwargs["slug"])

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(**{self.agent_lookup: self.agent})
