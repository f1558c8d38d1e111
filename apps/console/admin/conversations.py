from functools import partial
from typing import Any
from uuid import UUID

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.utils.html import format_html
from django.utils.http import urlencode
from rest_framework import serializers

from apps.agents.admin_scope import AgentFilter, choice_filter
from apps.connectors.capabilities import Capability
from apps.connectors.models import Connector
from apps.console import staff
from apps.console.actors.actor import actors_with_id, spellings_of
from apps.console.actors.pages import connectors_of
from apps.console.admin.watched import Watched
from apps.console.summary import summary_of
from apps.conversations import attachments
from apps.conversations.actions import set_revoked
from apps.conversations.models import Attachment, Audience, Conversation, Run
from apps.conversations.people import conversations_with, written_by
from apps.conversations.posting import STAFF_NAME
from apps.runtime.actions import erase_conversation
from formation.admin.display import badge, moment, visible_edges
from formation.admin.operations import operation
from formation.admin.searching import with_id
from formation.api.refusals import respond_to
from formation.audit import record_change
from formation.errors import Refusal
from formation.json_body import parse_storable_object


def matching(term: str) -> QuerySet:
    """Conversations by their id, or their exact key or actor. Naming the connections lets the key's index serve."""
    connectors = list(Connector.objects.values_list("pk", flat=True))
    spellings = spellings_of(term)
    return Conversation.objects.filter(
        Q(connector__in=connectors, key__in=spellings) | Q(actor_id__in=spellings) | with_id(term)
    )


def matching_runs(term: str) -> list[UUID]:
    """Those of the matching conversations, and those that an actor started in shared ones."""
    of_conversations = Run.objects.filter(conversation__in=list(matching(term).values_list("pk", flat=True)))
    of_actors = (
        Run.objects.filter(question__in=written_by(each)).values("pk") for each in spellings_of(term)
    )
    return list(of_conversations.values_list("pk", flat=True).union(*of_actors))


@admin.register(Conversation)
class ConversationAdmin(Watched):
    about = "Everything said to your agents, most recent first. Search for an actor id to export or erase a person."
    agent_path = "connector__agent"
    change_form_template = "console/conversation.html"
    change_list_template = "console/conversations.html"
    list_display = ["key", "agent_link", "connection", "reader", "updated"]
    list_filter = [AgentFilter, choice_filter("audience", Audience)]
    list_select_related = ()
    ordering = ["-updated_at"]
    search_fields = ["key"]
    search_help_text = "Id, exact key or actor id"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("connector__agent")

    def of_agents(self, queryset: QuerySet, agent_ids: list[Any]) -> QuerySet:
        # Through a join, the planner would read every conversation to find those of a quiet agent.
        connectors = Connector.objects.filter(agent__in=agent_ids).values_list("pk", flat=True)
        return queryset.filter(connector__in=list(connectors))

    def search(self, queryset: QuerySet, term: str) -> QuerySet:
        of_run = Run.objects.filter(with_id(term)).values_list("conversation", flat=True)
        written_in = (pk for each in spellings_of(term) for pk in conversations_with(each))
        others = Conversation.objects.filter(pk__in=[*of_run, *written_in])
        return queryset & (matching(term) | others)

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed: Any = super().get_changelist_instance(request)
        spellings = spellings_of(listed.query) if listed.query else []
        listed.actors = [
            actor for each in spellings for actor in actors_with_id(each, connectors_of(request))
        ]
        return listed

    def conversation_id(self, instance: Any) -> UUID:
        return instance.pk

    def connection(self, conversation: Conversation) -> str:
        return conversation.connector.name

    def reader(self, conversation: Conversation) -> str:
        who = badge("shared")
        if actor_id := conversation.actor_id:
            who = format_html('<a href="?{}">{}</a>', urlencode({"q": actor_id}), visible_edges(actor_id))
        return format_html("{} {}", badge("revoked"), who) if conversation.revoked else who

    def updated(self, conversation: Conversation) -> str:
        return moment(conversation.updated_at)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {
            **super().page_context(request, instance),
            "uses": instance.provenance.select_related("source"),
            "may_hand_over": Capability.HANDOVER in instance.connector.capabilities,
            "staff_name": STAFF_NAME,
            "summary": summary_of(instance),
        }

    @operation(reads=True)
    def file(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        try:
            sent = attachments.in_conversation(conversation).filter(named=True)
            attachment = sent.get(pk=UUID(request.GET.get("attachment", "")))
            content = attachments.content_of(attachment.pk)
        except (ValueError, Attachment.DoesNotExist):
            raise Http404 from None
        return HttpResponse(content, headers=attachments.download_headers(attachment))

    # Changes are logged on the connection and by id, because the log outlives an erasure and a key may be personal.

    @operation()
    def take_over(self, request: HttpRequest, conversation: Conversation) -> None:
        try:
            staff.set_paused(conversation, partial(record_change, request.user), paused=True)
        except Refusal:
            raise ValidationError(
                f"An operator must turn on “{Capability.HANDOVER.label}” for its connection."
            ) from None

    @operation()
    def hand_back(self, request: HttpRequest, conversation: Conversation) -> None:
        staff.set_paused(conversation, partial(record_change, request.user), paused=False)
        if staff.user_spoke_last(conversation):
            warning = "The user's last message has no answer, and the agent waits for their next. You can still reply."
            messages.warning(request, warning)

    @operation()
    def reply(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        """The page's script posts the API's body, and gets the API's refusals."""
        try:
            fields = staff.StaffReplySerializer().run_validation(parse_storable_object(request.body))
            staff.reply(conversation, partial(record_change, request.user), fields)
        except (Refusal, serializers.ValidationError, Conversation.DoesNotExist) as error:
            return respond_to(error, {})
        return JsonResponse({}, status=201)

    @operation()
    def revoke(self, request: HttpRequest, conversation: Conversation) -> None:
        set_revoked(conversation.pk, revoked=True)
        record_change(request.user, conversation.connector, f"Revoked conversation {conversation.pk}.")

    @operation()
    def restore(self, request: HttpRequest, conversation: Conversation) -> None:
        set_revoked(conversation.pk, revoked=False)
        record_change(request.user, conversation.connector, f"Restored conversation {conversation.pk}.")

    @operation(
        question="Erase “{}”?",
        warning="Its runs are cancelled, pending deliveries are dropped and all its text is removed. "
        "This cannot be undone.",
    )
    def erase(self, request: HttpRequest, conversation: Conversation) -> HttpResponse:
        erase_conversation(conversation.pk)
        record_change(request.user, conversation.connector, f"Erased conversation {conversation.pk}.")
        messages.success(request, "Erased the conversation.")
        return self.to_list()
