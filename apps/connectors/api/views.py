from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.connectors.actions import can_load, remove_connector, rotate_secret
from apps.connectors.api.serializers import (
    ConnectorResultSerializer,
    ConnectorSerializer,
    RotationSerializer,
    SecretResultSerializer,
    StreamingResultSerializer,
    StreamingSerializer,
)
from apps.connectors.models import Connector
from apps.connectors.platforms import KINDS_WITH_SECRET
from apps.connectors.setup import connection_saved
from apps.connectors.verification import verifier_digest
from formation.api.views import Editable


class Connectors(UnderAgent, Editable):
    queryset = Connector.objects.live()
    serializer_class = ConnectorSerializer

    @extend_schema(responses={201: SecretResultSerializer})
    @transaction.atomic
    def create(self, request: Request, **path: str) -> Response:
        connector = self.add().instance
        connection_saved(connector)
        return Response(_with_secret(connector), status=201)

    @extend_schema(responses=ConnectorResultSerializer)
    def retrieve(self, request: Request, *args: str, **path: str) -> Response:
        return Response(ConnectorResultSerializer({"connector": self.get_object()}).data)

    @extend_schema(responses=ConnectorResultSerializer)
    def partial_update(self, request: Request, **path: str) -> Response:
        before = verifier_digest(self.get_object())
        edited = self.edit(ConnectorSerializer, partial=True)
        if "credentials" in edited.validated_data:
            connection_saved(edited.instance, verifier_before=before)
        return Response(ConnectorResultSerializer({"connector": edited.instance}).data)

    @extend_schema(summary="Rotate the secret", request=RotationSerializer, responses=SecretResultSerializer)
    @action(detail=True, methods=["post"])
    def rotate(self, request: Request, **path: str) -> Response:
        """The old secret stops working at once, and subscriptions that were signed with it close."""
        with transaction.atomic():
            connector = self.lock_object()
            rotate_secret(connector, **self.validated(RotationSerializer).validated_data)
            self.log(connector, "Rotated the secret.")
            connection_saved(connector)
        return Response(_with_secret(connector))

    @extend_schema(summary="Set streaming", request=StreamingSerializer, responses=StreamingResultSerializer)
    @action(detail=True, methods=["put"])
    def streaming(self, request: Request, **path: str) -> Response:
        """Applies from the next turn on."""
        connector = self.edit(StreamingSerializer).instance
        status = "active" if can_load(connector) else "saved_restart_required"
        return Response(StreamingResultSerializer({"connector": connector, "status": status}).data)

    def remove(self, instance: Connector) -> None:
        remove_connector(instance)


def _with_secret(connector: Connector) -> object:
    secret = connector.secret if connector.kind in KINDS_WITH_SECRET else None
    return SecretResultSerializer({"connector": connector, "secret": secret}).data
