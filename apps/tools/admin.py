from typing import Any

from asgiref.sync import async_to_sync
from django.contrib import admin, messages
from django.contrib.admin.models import DELETION
from django.http import Http404, HttpRequest, HttpResponse

from apps.agents.admin_scope import AgentFilter, AgentScoped
from apps.tools.actions import remove_source
from apps.tools.checklist import COLUMNS, Checklist
from apps.tools.forms import form_for, header_fields, people_fields
from apps.tools.listings import store_listing
from apps.tools.models import ToolSource
from formation.admin.display import badge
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
    radio_fields = {"disclosure": admin.VERTICAL}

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
        return [("Server", {"fields": server}), ("Tools", tools), ("Who may see its results", disclosure)]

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
        from apps.tools.refreshing import ask_server  # The MCP SDK takes seconds to load.

        if source.removed_at:
            raise Http404
        listing = async_to_sync(ask_server)(source)
        store_listing(source, listing)
        return HttpResponse(Checklist(source, listing).render())

    @operation(
        question="Remove “{}”?",
        warning="Its tools are no longer offered and its headers are forgotten. "
        "Its disclosure rule stays in force, and you can still edit that.",
    )
    def remove(self, request: HttpRequest, source: ToolSource) -> None:
        remove_source(source)
        record_change(request.user, source, "Removed.", flag=DELETION)
        messages.success(request, f"Removed “{source}”.")
