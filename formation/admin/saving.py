"""What Save does: what it writes, what it logs and where it leads."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from formation.admin.display import url_of
from formation.admin.merging import MergingForm
from formation.admin.operations import posted_address


class SavingAdmin(admin.ModelAdmin):
    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change=change, **options)
        return type(form.__name__, (MergingForm, form), {}) if obj else form

    @transaction.atomic
    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **options: Any) -> HttpResponse:
        if request.method == "POST":
            # Two saves at the same moment must see each other.
            instance: Any = self.get_object(request, object_id)
            row = self.model._base_manager.filter(pk=instance.pk)
            row.select_for_update(no_key=True).exists()
        return super().change_view(request, object_id, *args, **options)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> Any:
        self.message_user(request, f"Added “{obj}”.", "success")
        return HttpResponseRedirect(url_of(obj))

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        self.message_user(request, f"Saved “{obj}”.", "success")
        # Where a button that saves first was leading. An operation gets the POST itself, once this has committed.
        if operation_url := posted_address(request, "_then_post"):
            return HttpResponseRedirect(operation_url, preserve_request=True)
        return HttpResponseRedirect(posted_address(request, "_then_get") or url_of(obj))

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        """Writes only what was edited, so that it cannot undo a change made meanwhile."""
        if not change:
            obj.save()
            return
        columns = {field.name for field in self.opts.concrete_fields}
        obj.save(update_fields=(columns & set(form.changed_data)) | getattr(form, "also_changed", set()))

    def construct_change_message(
        self, request: HttpRequest, form: Any, formsets: Any, add: bool = False
    ) -> Any:
        changes = "; ".join(_describe(form[name]) for name in form.changed_data if not form[name].is_hidden)
        return f"Added. {changes}".strip() if add else changes or "Saved without changes."


def _describe(changed: forms.BoundField) -> str:
    """Gives the new value of switches and choices. Whatever is typed may be a secret."""
    value = changed.form.cleaned_data[changed.name]
    if isinstance(changed.field, forms.BooleanField):
        return f"{changed.label}: {'on' if value else 'off'}"
    if isinstance(changed.field, forms.ModelMultipleChoiceField | forms.MultipleChoiceField):
        return f"{changed.label}: {', '.join(map(str, value)) or 'none'}"
    if isinstance(changed.field, forms.ChoiceField):
        return f"{changed.label}: {value or 'none'}"
    return f"{changed.label} {'cleared' if value in changed.field.empty_values else 'set'}"
