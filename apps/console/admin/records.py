from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.utils.text import capfirst

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.gateway.models import IgnoredMessage
from formation.admin.base import Record
from formation.admin.display import link, moment


@admin.register(IgnoredMessage)
class IgnoredMessageAdmin(AgentScoped, Record):
    about = "Chat messages that were meant for an agent and started no run. Their text is not kept."
    agent_path = "connector__agent"
    list_display = ["reason", "sender", "connection", "conversation_key", "received"]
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
