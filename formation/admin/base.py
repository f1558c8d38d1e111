"""What every page of the admin has in common. Access comes from `get_queryset`, not from Django's permissions."""

import inspect
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.contrib import admin
from django.contrib.admin.models import DELETION
from django.contrib.admin.views.main import PAGE_VAR
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import models
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse

from formation.admin.display import labels_of, with_labels
from formation.admin.fields import JsonField, ProseField, TypedNumberField
from formation.admin.operations import PageOperation
from formation.admin.saving import SavingAdmin
from formation.audit import record_change

_LAST_PAGE = 100_000
COUNTED_ROWS = 10_000
_LEVELS = {True: "success", None: "warning", False: "error"}


class Page(SavingAdmin):
    about = ""
    """One sentence under the list's heading."""
    superusers_only = False

    actions = None
    list_per_page = 50
    list_max_show_all = 0
    preserve_filters = False
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False
    sortable_by = ()
    empty_value_display = "–"
    formfield_overrides = {
        models.IntegerField: {"form_class": TypedNumberField},
        models.BigIntegerField: {"form_class": TypedNumberField},
        models.JSONField: {"form_class": JsonField},
        models.TextField: {"form_class": ProseField},
    }

    def has_module_permission(self, request: HttpRequest) -> bool:
        return request.user.is_superuser or not self.superusers_only

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Django's delete view loads every related row, and most things here outlive their removal.
        return False

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        instance = super().get_object(request, object_id, from_field)
        if instance is None:
            raise Http404
        return instance

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return any(lookup == getattr(option, "parameter_name", None) for option in self.list_filter)

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        # As it was typed, since a space at the edge may be part of an id.
        return (self.search(queryset, search_term) if search_term else queryset), False

    def search(self, queryset: Any, term: str) -> Any:
        """Django's search reads every row, so a page with many replaces it."""
        return super().get_search_results(HttpRequest(), queryset, term)[0]

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *_: Any, **__: Any) -> Any:
        """Counts only so far, or to the next page, as a full count reads the whole table."""
        number = request.GET.get(PAGE_VAR, "")
        page = min(int(number[:9]), _LAST_PAGE) if number.isdecimal() else 1
        paginator: Any = Paginator(queryset, per_page)
        limit = max(page * per_page, COUNTED_ROWS)
        paginator.count = queryset.order_by().values("pk")[: limit + 1].count()
        paginator.more_than = limit if paginator.count > limit else None
        return paginator

    def get_urls(self) -> list[URLPattern]:
        operations = inspect.getmembers(type(self), lambda member: isinstance(member, PageOperation))
        return [
            *(
                path(
                    f"<str:object_id>/{name.replace('_', '-')}/",
                    self.admin_site.admin_view(partial(operation.serve, self)),
                    name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
                )
                for name, operation in operations
            ),
            *super().get_urls(),
        ]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **options)
        if field and db_field.is_relation:
            # Without the buttons that open pop-up windows.
            field.widget = getattr(field.widget, "widget", field.widget)
        return field

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        """What the object's template needs besides the object."""
        return {}

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **options: Any) -> Any:
        if instance := options.get("obj"):
            context.update(self.page_context(request, instance))
        return super().render_change_form(request, context, *args, **options)

    def render(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        shared = {**self.admin_site.each_context(request), "opts": self.opts}
        return TemplateResponse(request, template, {**shared, **context})

    def to_list(self) -> HttpResponse:
        return HttpResponseRedirect(reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist"))

    def report(self, request: HttpRequest, instance: models.Model, findings: Iterable[Any]) -> None:
        labels = labels_of(self.model)
        labels |= {name: field.label for name, field in self.get_form(request, instance).base_fields.items()}
        for finding in findings:
            self.message_user(request, with_labels(finding.message, labels), _LEVELS[finding.ok])

    def delete_for_good(self, request: HttpRequest, instance: models.Model) -> HttpResponse:
        record_change(request.user, instance, "Deleted.", flag=DELETION)
        instance.delete()
        self.message_user(request, f"Deleted “{instance}”.", "success")
        return self.to_list()


class Record(Page):
    """Something that happened. It has a page and operations, but no form."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        instance = self.get_object(request, object_id)
        if self.change_form_template is None:
            return self.to_list()
        context = self.page_context(request, instance)
        return self.render(
            request, str(self.change_form_template), original=instance, title=instance, **context
        )
