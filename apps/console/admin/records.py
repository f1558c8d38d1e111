from contextlib import suppress
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.exceptions import NotRegistered
from django.contrib.admin.models import LogEntry
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.html import format_html
from django.utils.text import capfirst

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.connectors.models import Connector
from apps.console.actors.erasure import allowed_entry
from apps.console.wording import connection_link, logged_change
from apps.gateway.models import IgnoredMessage
from formation.admin.base import Record
from formation.admin.display import moment, url_of
from formation.admin.operations import operation
from formation.admin.searching import FromDay, ToDay, id_in
from formation.audit import record_change


@admin.register(IgnoredMessage)
class IgnoredMessageAdmin(AgentScoped, Record):
    about = "Chat messages that were meant for an agent and started no run. Their text is not kept."
    agent_path = "connector__agent"
    list_display = ["reason", "sender", "connection", "conversation_key", "received", "remedy"]
    list_display_links = None
    list_filter = [AgentFilter, choice_filter("reason", IgnoredMessage.Reason), FromDay, ToDay]
    list_select_related = ["connector"]
    ordering = ["-created_at"]

    def sender(self, ignored: IgnoredMessage) -> str:
        return ignored.actor_id

    def connection(self, ignored: IgnoredMessage) -> str:
        return connection_link(ignored.connector)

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
            record_change(request.user, connector, allowed_entry(ignored.actor_id))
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
    search_fields = ["user__username", "object_repr", "object_id", "change_message"]
    search_help_text = "User, name, id or change"

    def search(self, queryset: QuerySet, term: str) -> QuerySet:
        return super().search(queryset, id_in(term) or term)

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        """Leads to the entry's subject, so that the list need not ask which of them still exist."""
        entry = self.get_object(request, object_id)
        with suppress(Http404, NotRegistered):
            page: Any = self.admin_site.get_model_admin(entry.content_type.model_class())
            return HttpResponseRedirect(url_of(page.get_object(request, entry.object_id)))
        messages.info(request, f"“{entry.object_repr}” no longer exists.")
        return self.to_list()

    def when(self, entry: LogEntry) -> str:
        return moment(entry.action_time)

    def subject(self, entry: LogEntry) -> str:
        if not entry.content_type:
            return ""
        kind = capfirst(entry.content_type.name)
        return format_html('{}: <a href="{}">{}</a>', kind, url_of(entry), entry.object_repr)

    def change(self, entry: LogEntry) -> str:
        return logged_change(entry)
