from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from apps.agents.models import LanguageModel
from formation.admin.base import Page
from formation.admin.fields import HeadersField, SecretField, stored_hint
from formation.admin.operations import operation
from formation.encryption import MissingKey

_CREDENTIALS = ("api_key", "headers")


def _is_stored(model: LanguageModel, credential: str) -> bool:
    try:
        return bool(getattr(model, credential))
    except MissingKey:
        return True


def _fields_for(model: LanguageModel | None, credential: str) -> list[str]:
    can_drop = model is not None and _is_stored(model, credential)
    return [f"new_{credential}", f"drop_{credential}"] if can_drop else [f"new_{credential}"]


class LanguageModelForm(forms.ModelForm):
    new_api_key = SecretField(
        label="API key",
        required=False,
        max_length=4000,
        help_text="Stored encrypted, and never shown again. Local servers seldom need one.",
    )
    drop_api_key = forms.BooleanField(label="Forget the stored key", required=False)
    new_headers = HeadersField(
        label="Headers",
        required=False,
        help_text="Name: value, one on each line. They replace all stored headers, and are never shown again.",
    )
    drop_headers = forms.BooleanField(label="Forget the stored headers", required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also_changed: set[str] = set()
        for credential in _CREDENTIALS if self.instance.pk else ():
            hint = stored_hint(_is_stored(self.instance, credential))
            self.fields[f"new_{credential}"].widget.attrs["placeholder"] = hint

    def clean_parameters(self) -> Any:
        parameters = self.cleaned_data["parameters"]
        return {} if parameters in self.fields["parameters"].empty_values else parameters

    def save(self, commit: bool = True) -> LanguageModel:
        for credential in _CREDENTIALS:
            if (entered := self.cleaned_data[f"new_{credential}"]) or self.cleaned_data[f"drop_{credential}"]:
                setattr(self.instance, credential, entered)
                self.also_changed.add(credential)
        return super().save(commit)


@admin.register(LanguageModel)
class LanguageModelAdmin(Page):
    about = "OpenAI, Anthropic, OpenRouter, or a server with their APIs, such as Ollama, llama.cpp or vLLM."
    superusers_only = True
    change_form_template = "console/language_model.html"
    form = LanguageModelForm
    list_display = ["name", "model", "api", "base_url"]
    ordering = ["name"]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        advanced = [
            "parameters",
            *_fields_for(obj, "headers"),
            "answer_mode",
            "starts_in_reasoning",
            "always_buffer",
            "require_handoff",
            "allow_missing_finish_reason",
            "history_budget",
            ("idle_timeout_seconds", "total_timeout_seconds"),
        ]
        return [
            ("Provider", {"fields": [("name", "model"), ("api", "base_url"), *_fields_for(obj, "api_key")]}),
            ("Advanced", {"fields": advanced, "classes": ["collapse"]}),
        ]

    @operation(calls_out=True)
    def trial(self, request: HttpRequest, model: LanguageModel) -> None:
        from apps.runtime.check_model import check_model  # The OpenAI SDK takes seconds to load.

        self.report(request, model, check_model(model))

    @operation(
        question="Delete “{}”?",
        warning="Its API key and headers are forgotten. Past runs keep the model's name.",
    )
    def remove(self, request: HttpRequest, model: LanguageModel) -> HttpResponse:
        if users := ", ".join(model.agents.values_list("name", flat=True)):
            raise ValidationError(f"Give these agents another model first: {users}.")
        return self.delete_for_good(request, model)
