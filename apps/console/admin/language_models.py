from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from apps.agents.models import LanguageModel
from formation.admin.base import Page
from formation.admin.fields import SecretField, stored_hint
from formation.admin.operations import operation
from formation.encryption import MissingKey


def _has_key(model: LanguageModel) -> bool:
    try:
        return bool(model.api_key)
    except MissingKey:
        return True


class LanguageModelForm(forms.ModelForm):
    new_api_key = SecretField(
        label="API key",
        required=False,
        max_length=4000,
        help_text="Stored encrypted, and never shown again. Local servers seldom need one.",
    )
    drop_api_key = forms.BooleanField(label="Forget the stored key", required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()
        if self.instance.pk:
            self.fields["new_api_key"].widget.attrs["placeholder"] = stored_hint(_has_key(self.instance))

    def clean_parameters(self) -> Any:
        parameters = self.cleaned_data["parameters"]
        return {} if parameters in self.fields["parameters"].empty_values else parameters

    def save(self, commit: bool = True) -> LanguageModel:
        if self.cleaned_data["new_api_key"] or self.cleaned_data["drop_api_key"]:
            self.instance.api_key = self.cleaned_data["new_api_key"]
            self.also_changed.add("api_key")
        return super().save(commit)


@admin.register(LanguageModel)
class LanguageModelAdmin(Page):
    about = "OpenAI, OpenRouter, or any server that speaks their APIs, such as Ollama, llama.cpp or vLLM."
    superusers_only = True
    change_form_template = "console/language_model.html"
    form = LanguageModelForm
    list_display = ["name", "model", "api", "base_url"]
    ordering = ["name"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        key = ["new_api_key", "drop_api_key"] if obj and _has_key(obj) else ["new_api_key"]
        advanced = [
            "parameters",
            "answer_mode",
            "starts_in_reasoning",
            "always_buffer",
            "require_handoff",
            "allow_missing_finish_reason",
            "history_budget",
            ("idle_timeout_seconds", "total_timeout_seconds"),
        ]
        return [
            ("Provider", {"fields": [("name", "model"), ("api", "base_url"), *key]}),
            ("Advanced", {"fields": advanced, "classes": ["collapse"]}),
        ]

    @operation(calls_out=True)
    def trial(self, request: HttpRequest, model: LanguageModel) -> None:
        from apps.runtime.check_model import check_model  # The OpenAI SDK takes seconds to load.

        self.report(request, model, check_model(model))

    @operation(question="Delete “{}”?", warning="Its API key is forgotten. Past runs keep the model's name.")
    def remove(self, request: HttpRequest, model: LanguageModel) -> HttpResponse:
        if users := ", ".join(model.agents.values_list("name", flat=True)):
            raise ValidationError(f"Give these agents another model first: {users}.")
        return self.delete_for_good(request, model)
