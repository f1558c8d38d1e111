from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.console.api.messages import MessageSerializer, flattened, messages_of
from apps.conversations.actions import set_revoked
from apps.conversations.models import Conversation
from apps.runtime.actions import erase_conversation
from formation.api.serializers import Query, StrictModel
from formation.limits import ID_CHARACTERS


class ConversationSerializer(StrictModel):
    connector_id = serializers.UUIDField(read_only=True)

    class Meta:
        model = Conversation
        read_only_fields = ["id", "connector_id", "key", "audience", "actor_id", "created_at", "updated_at"]
        fields = [*read_only_fields, "revoked"]


class ConversationQuery(Query):
    connector_id = serializers.UUIDField(required=False)
    key = serializers.CharField(required=False, max_length=ID_CHARACTERS, trim_whitespace=False)
    actor_id = serializers.CharField(required=False, max_length=ID_CHARACTERS, trim_whitespace=False)


class Conversations(UnderAgent):
    queryset = Conversation.objects.all()
    serializer_class = ConversationSerializer
    query_serializer_class = ConversationQuery
    agent_lookup = "connector__agent"

    @transaction.atomic
    def partial_update(self, request: Request, **path: str) -> Response:
        """Revoking hides the conversation from its reader and closes their subscriptions."""
        conversation = self.get_object()
        values = self.validated(ConversationSerializer, conversation, partial=True).validated_data
        if values.get("revoked", conversation.revoked) != conversation.revoked:
            set_revoked(conversation.pk, revoked=values["revoked"])
            self._log("Revoked" if values["revoked"] else "Restored", conversation)
        return self.retrieve(request)

    @transaction.atomic
    def destroy(self, request: Request, **path: str) -> Response:
        """Cancels its runs, drops its pending deliveries and removes all its text."""
        conversation = self.get_object()
        erase_conversation(conversation.pk)
        self._log("Erased", conversation)
        return Response(status=204)

    @extend_schema(
        summary="List a conversation's messages", parameters=[Query], responses=MessageSerializer(many=True)
    )
    @action(detail=True)
    def messages(self, request: Request, **path: str) -> Response:
        """Oldest first, even if it is revoked or its connection was removed."""
        conversation = self.get_object()
        Query().run_validation(request.query_params.dict())
        self.ordering = ("position",)
        page = self.paginate_queryset(messages_of(conversation))
        messages = MessageSerializer(flattened(conversation, page or []), many=True)
        return self.get_paginated_response(messages.data)

    def _log(self, verb: str, conversation: Conversation) -> None:
        # By its id: the history outlives an erasure, and a key may itself be personal.
        self.log(conversation.connector, f"{verb} conversation {conversation.pk}.")
