from typing import Any

from django.db import transaction
from django.db.models import F
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.agents.support import REFUSAL
from apps.console import staff
from apps.console.api.messages import MessageSerializer, flattened, messages_of
from apps.conversations.actions import set_revoked
from apps.conversations.models import Conversation
from apps.runtime.actions import erase_conversation
from formation.api.serializers import Query, StrictModel
from formation.limits import ID_CHARACTERS


class ConversationSerializer(StrictModel):
    connector_id = serializers.UUIDField(read_only=True)
    paused = serializers.BooleanField(
        required=False, help_text="While it is, no message starts a run. Pausing needs `handover`."
    )
    handover_reason = serializers.CharField(
        read_only=True,
        allow_null=True,
        help_text="The agent's, if it asked for this pause. No reader sees it.",
    )

    class Meta:
        model = Conversation
        read_only_fields = [
            "id",
            "connector_id",
            "key",
            "audience",
            "actor_id",
            "created_at",
            "updated_at",
            "paused_at",
        ]
        fields = [*read_only_fields, "revoked", "paused", "handover_reason"]


class ConversationQuery(Query):
    connector_id = serializers.UUIDField(required=False)
    key = serializers.CharField(required=False, max_length=ID_CHARACTERS, trim_whitespace=False)
    actor_id = serializers.CharField(required=False, max_length=ID_CHARACTERS, trim_whitespace=False)
    paused = serializers.BooleanField(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "paused" in attrs:
            attrs["paused_at__isnull"] = not attrs.pop("paused")
        return attrs


class Conversations(UnderAgent):
    queryset = Conversation.objects.annotate(handover_reason=F("handover__text"))
    open_to_support = ("list", "retrieve", "partial_update", "messages", "reply")
    serializer_class = ConversationSerializer
    query_serializer_class = ConversationQuery
    agent_lookup = "connector__agent"

    @transaction.atomic
    def partial_update(self, request: Request, **path: str) -> Response:
        """Revoking hides the conversation from its reader and closes their subscriptions.

        Pausing cancels its unfinished runs, and resuming answers nothing by itself.
        """
        conversation = self.get_object()
        values = self.validated(ConversationSerializer, conversation, partial=True).validated_data
        if values.get("revoked", conversation.revoked) != conversation.revoked:
            if self.for_support:
                raise exceptions.PermissionDenied(REFUSAL)
            set_revoked(conversation.pk, revoked=values["revoked"])
            self._log("Revoked" if values["revoked"] else "Restored", conversation)
        if "paused" in values:
            staff.set_paused(conversation, self.log, paused=values["paused"])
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

    @extend_schema(
        summary="Reply as staff", request=staff.StaffReplySerializer, responses={201: MessageSerializer}
    )
    @messages.mapping.post
    @transaction.atomic
    def reply(self, request: Request, **path: str) -> Response:
        """It is delivered like the agent's replies, and needs `handover`. A repeat is 201 too, and sends nothing."""
        conversation = self.get_object()
        message = staff.reply(
            conversation, self.log, self.validated(staff.StaffReplySerializer).validated_data
        )
        [posted] = flattened(conversation, messages_of(conversation).filter(message_id=str(message)))
        return Response(MessageSerializer(posted).data, status=201)

    def _log(self, verb: str, conversation: Conversation) -> None:
        # By its id: the history outlives an erasure, and a key may itself be personal.
        self.log(conversation.connector, f"{verb} conversation {conversation.pk}.")
