from django.contrib import admin, messages
from django.contrib.admin.models import LogEntry
from django.http import HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.text import capfirst

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.connectors.models import Connector
from apps.gateway.models import IgnoredMessage
from formation.admin.base import Record
from formation.admin.display import link, moment, url_of
from formation.admin.operations import operation
from formation.audit import record_change


@admin.register(IgnoredMessage)
class IgnoredMessageAdmin(AgentScoped, Record):
    about = "Chat messages that were meant for an agent and started no run. Their text is not kept."
    agent_path = "connector__agent"
    list_display = ["reason", "sender", "connection", "conversation_key", "received", "remedy"]
    list_display_links = None
    list_filter = [AgentFilter, choice_filter("reason", IgnoredMessage.Reason)]
    list_select_related = ["connector"]
    ordering = ["-created_at"]

    def sender(self, ignored: IgnoredMessage) -> str:
        return ignored.actor_id

    def connection(self, ignored: IgnoredMessage) -> str:
        return ignored.connector.name if ignored.connector.removed_at else link(ignored.connector)

    def received(self, ignored: IgnoredMessage) -> str:
        return moment(ignored.created_at)

    @admin.display(description="")
    def remedy(self, ignored: IgnoredMessage) -> str:
        connector = ignored.connector
        refused = ignored.reason == IgnoredMessage.Reason.ACTOR_NOT_ALLOWED
        if not refused or connector.removed_at or ignored.actor_id in connector.allowed_actors:
            return ""
        return format_html('<a class="button small" href="{}">Allow</a>', url_of(ignored, "allow"))

    @operation(
        question="Allow {0.actor_id}?",
        warning="They join the connection's allowed people, and the agent answers their next message.",
    )
    def allow(self, request: HttpRequest, ignored: IgnoredMessage) -> HttpResponse:
        connector = Connector.objects.select_for_update(no_key=True).get(pk=ignored.connector_id)
        if ignored.actor_id not in connector.allowed_actors:
            connector.allowed_actors.append(ignored.actor_id)
            connector.save(update_fields=["allowed_actors"])
            record_change(request.user, connector, f"Allowed {ignored.actor_id}.")
        messages.success(request, f"Allowed {ignored.actor_id} on “{connector}”.")
        return self.to_list()


@admin.register(LogEntry)
class ChangeLogAdmin(Record):
    about = "Who changed what, here or through the API."
    superusers_only = True
    list_display = ["when", "user", "subject", "change"]
    list_display_links = None
    list_select_related = ["user", "content_type"]
    ordering = ["-pk"]

    def when(self, entry: LogEntry) -> str:
        return moment(entry.action_time)

    def subject(self, entry: LogEntry) -> str:
        return f"{capfirst(entry.content_type.name)}: {entry.object_repr}" if entry.content_type else ""

    def change(self, entry: LogEntry) -> str:
        return entry.get_change_message()
