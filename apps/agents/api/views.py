from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import permissions, serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.serializers import AgentSerializer, ModelSerializer
from apps.agents.learning import RESPONSES_UNTIL_LAPSE, forget
from apps.agents.models import Agent, LanguageModel
from apps.agents.support import route_is_open
from formation.api.views import Editable, Readable

SLUG = r"[-\w]+"


class IsSuperuser(permissions.BasePermission):
    message = "Only a superuser may see or change models."

    def has_permission(self, request: Request, view: Any) -> bool:
        return bool(request.user.is_superuser)


class LearnedSerializer(serializers.Serializer):
    learned = serializers.DictField(
        help_text="By name. `bare_reasoning` and `labels_late` hold the number of responses without that sign "
        f"after which it lapses, from {RESPONSES_UNTIL_LAPSE} down."
    )


class Models(Editable):
    queryset = LanguageModel.objects.all()
    serializer_class = ModelSerializer
    permission_classes = [IsSuperuser]
    lookup_field = "name"
    lookup_value_regex = r"[-\w.:]+"
    ordering = ("name",)

    @extend_schema(summary="See what has been learned", responses=LearnedSerializer)
    @action(detail=True)
    def learned(self, request: Request, **path: str) -> Response:
        """What the model's responses have shown. It is forgotten when `api`, `base_url` or `model` changes."""
        return Response(LearnedSerializer(self.get_object()).data)

    @extend_schema(summary="Clear what has been learned", request=None, responses={204: None})
    @learned.mapping.delete
    def clear_learned(self, request: Request, **path: str) -> Response:
        with transaction.atomic():
            model = self.lock_object()
            forget(model)
            self.log(model, "Cleared what was learned.")
        return Response(status=204)


class Agents(Editable):
    serializer_class = AgentSerializer
    lookup_field = "slug"
    lookup_value_regex = SLUG
    ordering = ("slug",)

    def get_queryset(self) -> QuerySet[Agent]:
        agents = Agent.objects.operated_by(self.request.user)
        return agents.select_related("model", "fallback_model").prefetch_related("operators", "support")


class UnderAgent(Readable):
    """Routes below /api/agents/{slug}, which that agent's operators reach."""

    agent_lookup = "agent"
    open_to_support: tuple[str, ...] = ()
    """The actions that its support staff reach too."""

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        operated = Agent.objects.operated_by(request.user).filter(slug=kwargs["slug"]).first()
        self.for_support = operated is None
        supported = Agent.objects.staffed_by(request.user) if route_is_open(self) else Agent.objects.none()
        self.agent = operated or get_object_or_404(supported, slug=kwargs["slug"])

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().filter(**{self.agent_lookup: self.agent})
