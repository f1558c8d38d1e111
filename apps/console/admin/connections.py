from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.html import format_html

from apps.connectors.admin import ConnectorAdmin
from apps.connectors.models import Connector
from apps.connectors.setup import current_faults, why_unverified
from apps.console.advice import skipped_handoffs
from apps.console.attention import in_page_words, problems_of
from formation.admin.display import badge, url_of
from formation.admin.operations import operation
from formation.audit import record_change


@admin.register(Connector)
class ConnectionAdmin(ConnectorAdmin):
    """Adds what is going wrong, some of which only the apps above connections know."""

    list_display = [*ConnectorAdmin.list_display, "problems"]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed = super().get_changelist_instance(request)
        problems = problems_of(list(listed.result_list))
        for connector in listed.result_list:
            connector.problems = [problem for problem in problems if problem.connector == connector]
        return listed

    def problems(self, connector: Any) -> str | None:
        if not connector.problems:
            return badge("unknown", "Not verified") if why_unverified(connector) else None
        first, *others = connector.problems
        summary = first.title + (f", and {len(others)} more" if others else "")
        return format_html('<a href="{}">{}</a>', url_of(connector), badge("failed", summary))

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        return {
            **super().page_context(request, instance),
            "problems": problems_of([instance]),
            "unverified": in_page_words(instance, why_unverified(instance)),
            "skipped_handoffs": skipped_handoffs(instance),
            "has_faults": current_faults().filter(connector=instance).exists(),
        }

    @operation()
    def dismiss(self, request: HttpRequest, connector: Connector) -> None:
        connector.faults.all().delete()
        record_change(request.user, connector, "Dismissed its refusals.")
