from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from apps.agents.learning import SIGNS, forget
from apps.agents.models import LanguageModel
from apps.console.presets import PRESETS, presets_for_page
from apps.runtime.replies.spellings import may_start_inside
from formation.admin.base import Page
from formation.admin.credentials import CredentialsForm, is_stored
from formation.admin.fields import HeadersField, SecretField, stored_hint
from formation.admin.operations import operation
from formation.audit import record_change


def _fields_for(model: LanguageModel | None, credential: str) -> list[str]:
    can_drop = is_stored(model, credential)
    return [f"new_{credential}", f"drop_{credential}"] if can_drop else [f"new_{credential}"]


class LanguageModelForm(CredentialsForm):
    url_field = "base_url"
    credentials = {"api_key": "API key", "headers": "headers"}

    preset = forms.ChoiceField(
        choices=[("", "Another provider"), *((name, name) for name in PRESETS)],
        required=False,
        help_text="Choose a provider to fill in its API, its base URL and the settings that suit it.",
    )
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
    accepts = forms.MultipleChoiceField(
        choices=LanguageModel.Accepts.choices,
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text="Which files it can see, besides text. Of any other it is told only the name.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for credential in self.credentials if self.instance.pk else ():
            hint = stored_hint(is_stored(self.instance, credential))
            self.fields[f"new_{credential}"].widget.attrs["placeholder"] = hint

    def clean_parameters(self) -> Any:
        parameters = self.cleaned_data["parameters"]
        return {} if parameters in self.fields["parameters"].empty_values else parameters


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
        provider = [("name", "model"), ("api", "base_url"), "send_stored", *_fields_for(obj, "api_key")]
        return [
            ("Provider", {"fields": provider if obj else ["preset", *provider]}),
            ("Files", {"fields": ["accepts"]}),
            ("Advanced", {"fields": advanced, "classes": ["collapse"]}),
        ]

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        return super().add_view(request, form_url, {"presets": presets_for_page()})

    def page_context(self, request: HttpRequest, instance: LanguageModel) -> dict[str, Any]:
        learned = instance.learned
        return {
            "signs": [(told, learned[sign]) for sign, told in SIGNS.items() if sign in learned],
            "other_facts": [(name, value) for name, value in learned.items() if value and name not in SIGNS],
            "may_start_inside": may_start_inside(instance.model),
        }

    @operation()
    def clear_learned(self, request: HttpRequest, model: LanguageModel) -> None:
        forget(model)
        record_change(request.user, model, "Cleared what was learned.")
        self.message_user(request, f"Cleared what was learned about “{model}”.", "success")

    @operation(calls_out=True)
    def trial(self, request: HttpRequest, model: LanguageModel) -> None:
        from apps.runtime.check_model import check_model  # The HTTP clients are slow to load.

        self.report(request, model, check_model(model))

    @operation(
        question="Delete “{}”?",
        warning="Its API key and headers are forgotten. Past runs keep the model's name.",
    )
    def remove(self, request: HttpRequest, model: LanguageModel) -> HttpResponse:
        agents = model.agents.all() | model.fallback_of.all()
        if users := ", ".join(agents.values_list("name", flat=True)):
            raise ValidationError(f"Give these agents another model first: {users}.")
        return self.delete_for_good(request, model)
