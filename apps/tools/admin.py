from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.contrib.admin.models import DELETION
from django.http import Http404, HttpRequest, HttpResponse

from apps.agents.admin_scope import AgentFilter, AgentScoped
from apps.connectors.capabilities import Capability
from apps.tools import credentials
from apps.tools.actions import list_as_operator, remove_source
from apps.tools.checklist import COLUMNS, Checklist
from apps.tools.credentials import Person
from apps.tools.forms import form_for, header_fields, people_fields, secret_fields
from apps.tools.models import ToolSource
from apps.tools.tickets import operators_link
from formation.admin.display import badge, url_of
from formation.admin.operations import operation
from formation.audit import record_change


@admin.register(ToolSource)
class ToolSourceAdmin(AgentScoped):
    about = "MCP servers whose tools an agent may call, and who may see what comes of them."
    change_form_template = "console/tool_source.html"
    list_display = ["name", "agent_link", "url", "disclosure", "state"]
    list_filter = [AgentFilter]
    list_select_related = ["agent"]
    ordering = ["-removed_at", "name"]
    radio_fields = {"disclosure": admin.VERTICAL, "auth": admin.VERTICAL}

    def state(self, source: ToolSource) -> str:
        return badge("removed" if source.removed_at else "enabled" if source.enabled else "paused")

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        disclosure = {
            "fields": [
                "disclosure",
                *people_fields(obj),
                *([] if obj and obj.removed_at else ["public_parts"]),
            ],
            "description": "" if obj else "You can list people once the source is saved.",
        }
        if obj and obj.removed_at:
            return [("Who may see its results", disclosure)]
        server = ["name" if obj else ("agent", "name"), "url", "send_stored", *header_fields(obj), "enabled"]
        tools = {
            "fields": ["offer_all", "tools"] if obj else ["offer_all"],
            "description": ""
            if obj
            else "Once the source is saved, you can choose its tools and which of them need approval. "
            "To offer none until then, turn this off.",
        }
        sign_in = {"fields": ["auth", "oauth_client_id", *secret_fields(obj)]}
        return [
            ("Server", {"fields": server}),
            ("Whose account it uses", sign_in),
            ("Tools", tools),
            ("Who may see its results", disclosure),
        ]

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        boxes = (
            f"{COLUMNS[change.column]}, {change.tool}: {'on' if change.checked else 'off'}"
            for change in form.cleaned_data.get("tools", ())
        )
        return "; ".join([super().construct_change_message(request, form, formsets, add), *boxes])

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        return super().get_form(request, obj, change, form=form_for(obj), **options)

    @operation(reads=True, calls_out=True)
    def tools(self, request: HttpRequest, source: ToolSource) -> HttpResponse:
        """Fetched by the source's page once it has loaded, so that a dead server does not hold the page up."""
        if source.removed_at:
            raise Http404
        listing = list_as_operator(source, request.user.pk)
        return HttpResponse(Checklist(source, listing).render())

    @operation(reads=True)
    def signed_in(self, request: HttpRequest, source: ToolSource) -> None:
        """Where their sign-in returns to. The code is theirs alone, so another site gains nothing by this GET."""
        operator, code = Person(operator_id=request.user.pk), request.GET.get("code", "")
        credentials.void_if_anothers(operator, code)
        if credentials.redeem(operator, code, source.pk):
            record_change(request.user, source, "Signed in.")
            messages.success(request, f"You are signed in to “{source}”.")
        elif code and not credentials.was_redeemed(operator, code).exists():
            messages.error(request, "That sign-in has expired, or was not yours. Sign in again.")

    @operation(calls_out=True)
    def sign_out(self, request: HttpRequest, source: ToolSource) -> None:
        async_to_sync(credentials.sign_out)(Person(operator_id=request.user.pk), source)
        messages.success(request, f"You are signed out of “{source}”.")

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        context = super().page_context(request, instance)
        if not instance.is_per_actor or instance.removed_at:
            return context
        return_url = request.build_absolute_uri(url_of(instance, "signed_in"))
        allowing = instance.agent.connectors.live().filter(capabilities__contains=[Capability.SIGN_IN])
        return context | {
            "sign_in": {
                "link": operators_link(instance, request.user, return_url=return_url),
                "is_done": Person(operator_id=request.user.pk)
                .credentials.filter(source=instance, is_bound=True)
                .exists(),
                "connected": credentials.connected(instance),
                "is_allowed": allowing.exists(),
            }
        }

    @operation(
        question="Remove “{}”?",
        warning="Its tools are no longer offered and its headers and everybody’s sign-ins are forgotten. "
        "Its disclosure rule stays in force, and you can still edit that.",
    )
    def remove(self, request: HttpRequest, source: ToolSource) -> None:
        remove_source(source)
        record_change(request.user, source, "Removed.", flag=DELETION)
        messages.success(request, f"Removed “{source}”.")
