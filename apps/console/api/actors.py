from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.console.actors.actor import Actor
from apps.console.actors.erasure import ERASED, erase_actor
from apps.console.actors.export import EXPORTED, ExportSerializer, export_response
from formation.api.serializers import Strict
from formation.fields import IdField


class ActorSerializer(Strict):
    connector_id = serializers.UUIDField(help_text="One id on two connections may be two people.")
    actor_id = IdField()


class ErasedSerializer(serializers.Serializer):
    messages = serializers.IntegerField(help_text="That they had written.")
    private_conversations = serializers.IntegerField()
    shared_conversations = serializers.IntegerField(help_text="That they had written in.")
    files = serializers.IntegerField()
    ignored_messages = serializers.IntegerField()


class Actors(UnderAgent):
    serializer_class = ActorSerializer

    @extend_schema(summary="Export an actor", parameters=[ActorSerializer], responses=ExportSerializer)
    def export(self, request: Request, **path: str) -> HttpResponseBase:
        """All that they wrote and were told, in shared and revoked conversations too."""
        actor = self._actor(ActorSerializer().run_validation(request.query_params.dict()))
        self.log(actor.connector, EXPORTED)
        return export_response(actor)

    @extend_schema(summary="Erase an actor", responses=ErasedSerializer)
    def erase(self, request: Request, **path: str) -> Response:
        """Counts what it found. Others' messages and allow-lists stay. It is safe to repeat."""
        actor = self._actor(self.validated(ActorSerializer).validated_data)
        counts = actor.counts()
        self.log(actor.connector, ERASED)
        erase_actor(actor)
        return Response(counts)

    def _actor(self, named: dict[str, Any]) -> Actor:
        """The connection may have been removed."""
        return Actor(get_object_or_404(self.agent.connectors, pk=named["connector_id"]), named["actor_id"])
