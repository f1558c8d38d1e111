from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import DELETION
from django.core.exceptions import BadRequest
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.text import capfirst

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.connectors.actions import can_load, remove_connector, rotate_secret, set_capability
from apps.connectors.admin_snippet import shell_snippet
from apps.connectors.capabilities import capabilities_of
from apps.connectors.forms import fieldsets_for, form_for
from apps.connectors.models import Connector, ConnectorKind
from apps.connectors.platforms import KINDS_WITH_SECRET
from apps.connectors.setup import check_connection, connection_saved, set_up_context
from apps.connectors.verification import verifier_digest
from formation.admin.display import badge, base_url, url_of
from formation.admin.operations import operation
from formation.audit import record_change


def _rotation_warning(connector: Connector) -> str:
    if connector.kind == ConnectorKind.GENERIC:
        return "The old secret stops working at once, and its open subscriptions close. Settings are kept."
    platform = connector.get_kind_display()
    return (
        f"This replaces only the secret with which {platform} posts to this server, and a worker tells it the new "
        f"one. The credentials on the connection's page do not change. If one has leaked, revoke it at {platform} "
        "and save the new one there."
    )


class ConnectorAdmin(AgentScoped):
    """The console adds to it, and registers it."""

    about = "Where an agent is installed: your own app, Slack, Telegram or Teams."
    change_form_template = "console/connection.html"
    list_display = ["name", "agent_link", "kind", "streaming"]
    list_filter = [AgentFilter, choice_filter("kind", ConnectorKind)]
    list_select_related = ["agent"]
    ordering = ["agent__name", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).filter(removed_at=None)

    @admin.display(description="answers")
    def streaming(self, connector: Connector) -> str:
        return badge("enabled", "Streamed") if connector.streaming_enabled else badge("disabled", "Whole")

    def _kind(self, request: HttpRequest, connector: Connector | None) -> str:
        kind = connector.kind if connector else request.GET.get("kind", ConnectorKind.GENERIC)
        if kind not in ConnectorKind.values:
            raise BadRequest("There is no such kind of connection.")
        return kind

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        return fieldsets_for(self._kind(request, obj), obj)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        return super().get_form(request, obj, change, form=form_for(self._kind(request, obj), obj), **options)

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> Any:
        if options.get("add"):
            context.update(kinds=ConnectorKind.choices, kind=self._kind(request, None))
            context.update(set_up_context(context["adminform"].form.planned, base_url(request)))
        return super().render_change_form(request, context, *args, **options)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {
            **set_up_context(instance, base_url(request)),
            "unreadable": not can_load(instance),
            "has_secret": instance.kind in KINDS_WITH_SECRET,
        }

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        before = verifier_digest(Connector.objects.get(pk=obj.pk)) if change else ""
        super().save_model(request, obj, form, change)
        if not change or "credentials" in form.also_changed:
            transaction.on_commit(lambda: connection_saved(obj, verifier_before=before))

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> Any:
        if obj.kind == ConnectorKind.GENERIC:
            return self._show_secret(request, obj)
        return super().response_add(request, obj)

    def _show_secret(self, request: HttpRequest, connector: Connector) -> HttpResponse:
        # Rendered here, and not after a redirect, so that the secret is never kept in a session or a cookie.
        return self.render(
            request,
            "console/connection_secret.html",
            title=f"Connect your app to {connector.agent}",
            original=connector,
            secret=connector.secret,
            snippet=shell_snippet(
                url=base_url(request), install_id=str(connector.id), secret=connector.secret
            ),
            **set_up_context(connector, base_url(request)),
        )

    @operation()
    def switch(self, request: HttpRequest, connector: Connector) -> HttpResponse | None:
        """Sets a switch to the state given, so that a stale page or a double click cannot flip it back."""
        switches = ["streaming_enabled", "stream_remarks", "stream_code"]
        if connector.kind == ConnectorKind.GENERIC:
            switches.append("commands_enabled")
        for name in switches:
            if (state := request.POST.get(name)) in ("on", "off"):
                Connector.objects.filter(pk=connector.pk).update(**{name: state == "on"})
                label = capfirst(getattr(Connector, name).field.verbose_name)
                record_change(request.user, connector, f"{label}: {state}")
        for capability in capabilities_of(connector.kind):
            if (state := request.POST.get(capability)) in ("on", "off"):
                set_capability(connector, capability, granted=state == "on")
                record_change(request.user, connector, f"{capability.label}: {state}")
        return None if request.accepts("text/html") else HttpResponse(status=204)

    @operation(question="Rotate the secret of “{}”?", warning=_rotation_warning)
    def rotate(self, request: HttpRequest, connector: Connector) -> HttpResponse | None:
        rotate_secret(connector)
        record_change(request.user, connector, "Rotated the secret.")
        connection_saved(connector)
        if connector.kind == ConnectorKind.GENERIC:
            return self._show_secret(request, connector)
        messages.success(request, "Rotated the webhook secret. The credentials below did not change.")
        return None

    @operation(calls_out=True)
    def diagnose(self, request: HttpRequest, connector: Connector) -> None:
        self.report(request, connector, check_connection(connector))

    @operation(
        question="Remove “{}”?",
        warning="It stops answering at once and its credentials are forgotten. "
        "Its conversations stay, for operators alone.",
    )
    def remove(self, request: HttpRequest, connector: Connector) -> HttpResponse:
        remove_connector(connector)
        record_change(request.user, connector, "Removed.", flag=DELETION)
        messages.success(request, f"Removed “{connector}”.")
        return HttpResponseRedirect(url_of(connector.agent))
