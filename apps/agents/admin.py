import shlex
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.models import ADDITION
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from apps.agents.admin_scope import AgentScoped
from apps.agents.models import Agent, ApiToken, LanguageModel, token_digest
from formation.admin.base import Page
from formation.admin.display import badge, base_url, moment, url_of
from formation.admin.operations import operation
from formation.audit import record_change


class AgentAdmin(AgentScoped):
    """The console adds to it, and registers it."""

    about = "An agent is a model, its instructions and its tools, reached through connections."
    agent_path = "pk"
    change_form_template = "console/agent.html"
    list_display = ["name", "slug", "model", "connections", "state"]
    list_select_related = ["model"]
    ordering = ["name"]
    search_fields = ["name", "slug"]
    search_help_text = "Name or slug"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        live = Count("connectors", filter=Q(connectors__removed_at=None))
        return super().get_queryset(request).annotate(connection_count=live)

    def connections(self, agent: Any) -> str:
        url = reverse("admin:connectors_connector_changelist", query={"agent": str(agent.pk)})
        return format_html('<a href="{}">{}</a>', url, agent.connection_count)

    def state(self, agent: Agent) -> str:
        return badge("enabled" if agent.enabled else "disabled")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        access = [("Access", {"fields": [("operators", "support")]})] if request.user.is_superuser else []
        return [
            ("Settings", {"fields": [("name", "slug"), "model", "instructions", "enabled"]}),
            ("Outages and spending", {"fields": [("fallback_model", "daily_tokens_per_actor")]}),
            ("Long conversations", {"fields": ["summarize_history"]}),
            ("Handing over", {"fields": ["hand_over_when"]}),
            *access,
            ("Advanced", {"fields": ["reply_schema", "max_inferences"], "classes": ["collapse"]}),
        ]

    def get_prepopulated_fields(self, request: HttpRequest, obj: Any = None) -> dict[str, Any]:
        return {} if obj else {"slug": ["name"]}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        models = LanguageModel.objects.all()[:2]
        return {"model": models[0].pk if len(models) == 1 else request.GET.get("model")}

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        listed = Q(is_staff=True) | Q(agents__isnull=False) | Q(supported_agents__isnull=False)
        return db_field.formfield(
            queryset=User.objects.filter(listed).distinct().order_by("username"),
            widget=forms.CheckboxSelectMultiple,
            help_text=db_field.help_text
            or "They manage this agent and read its conversations. Superusers always can.",
        )

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change and not request.user.is_superuser:
            form.instance.operators.add(request.user)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {
            "connections": instance.connectors.live().order_by("created_at"),
            "sources": instance.tool_sources.order_by("-removed_at", "name"),
        }

    @operation(
        question="Delete “{}”?",
        warning="Its connections, tool sources and usage go with it. This cannot be undone.",
    )
    def remove(self, request: HttpRequest, agent: Agent) -> HttpResponse:
        if agent.connectors.filter(conversations__isnull=False).exists():
            raise ValidationError("This agent has conversations. Erase them first, or disable the agent.")
        return self.delete_for_good(request, agent)


@admin.register(ApiToken)
class ApiTokenAdmin(Page):
    about = "A token lets a script use the operator API with its owner's access."
    fields = ["name"]
    list_display = ["token", "name", "user", "created", "state", "revocation"]
    list_display_links = None
    list_select_related = ["user"]
    ordering = ["-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        tokens = super().get_queryset(request)
        return tokens if request.user.is_superuser else tokens.filter(user=request.user)

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        self.get_object(request, object_id)
        return self.to_list()

    def token(self, token: ApiToken) -> str:
        return format_html("<code>{}…</code>", token.prefix)

    def created(self, token: ApiToken) -> str:
        return moment(token.created_at)

    def state(self, token: ApiToken) -> str:
        if token.revoked_at:
            return badge("revoked")
        return badge("active") if token.user.is_active else badge("disabled", "Its user is off")

    @admin.display(description="")
    def revocation(self, token: ApiToken) -> str:
        if token.revoked_at:
            return ""
        return format_html('<a class="button small danger" href="{}">Revoke</a>', url_of(token, "revoke"))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        obj.value = ApiToken.objects.issue(request.user, name=obj.name)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        issued = ApiToken.objects.get(digest=token_digest(obj.value))
        record_change(request.user, issued, "Added.", flag=ADDITION)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> Any:
        snippet = shlex.join(
            ["curl", "-H", f"Authorization: Bearer {obj.value}", f"{base_url(request)}/api/agents"]
        )
        return self.render(
            request, "console/token_issued.html", title="Your new token", token=obj.value, snippet=snippet
        )

    @operation(
        question="Revoke “{}”?",
        warning=lambda token: f"It belongs to {token.user}. Whatever uses it is refused from now on.",
    )
    def revoke(self, request: HttpRequest, token: ApiToken) -> HttpResponse:
        if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            record_change(request.user, token, "Revoked.")
        messages.success(request, f"Revoked “{token}”.")
        return self.to_list()
