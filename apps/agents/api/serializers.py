from typing import Any

from django.contrib.auth.models import User
from rest_framework import exceptions, serializers
from rest_framework.fields import empty

from apps.agents.models import Agent, LanguageModel, validate_parameters, validate_reply_schema
from formation.api.serializers import StrictModel, WithCredentials, validate_credential
from formation.outbound import validate_headers


class ModelSerializer(WithCredentials):
    url_field = "base_url"

    api_key = serializers.CharField(
        write_only=True, required=False, allow_blank=True, max_length=8192, validators=[validate_credential]
    )
    headers = serializers.DictField(
        child=serializers.CharField(),
        write_only=True,
        required=False,
        validators=[validate_headers],
        help_text="Sent with every request to the provider. A PATCH replaces them all.",
    )
    parameters = serializers.DictField(
        required=False, validators=[validate_parameters], help_text="Extra fields for each request."
    )
    accepts = serializers.ListField(
        child=serializers.ChoiceField(LanguageModel.Accepts.choices),
        required=False,
        help_text="Which files it can see, besides text.",
    )

    class Meta:
        model = LanguageModel
        fields = [
            *("name", "api", "base_url", "api_key", "headers", "model", "parameters", "answer_mode"),
            *("starts_in_reasoning", "always_buffer", "allow_missing_finish_reason", "history_budget"),
            *("require_handoff", "accepts", "idle_timeout_seconds", "total_timeout_seconds"),
        ]


class _NameField(serializers.SlugRelatedField):
    def run_validation(self, data: Any = empty) -> Any:
        # DRF would take it for null.
        if data == "":
            self.fail("does_not_exist")
        return super().run_validation(data)


def _model_by_name(**options: Any) -> serializers.SlugRelatedField:
    return _NameField(
        "name",
        queryset=LanguageModel.objects.all(),
        error_messages={"does_not_exist": "No model has this name."},
        **options,
    )


def _usernames(about: str = "") -> Any:
    return serializers.SlugRelatedField(
        slug_field="username",
        many=True,
        required=False,
        queryset=User.objects.all(),
        help_text=f"Usernames. {about}Only a superuser may change them.",
    )


class AgentSerializer(StrictModel):
    model = _model_by_name(help_text="A model's name.")
    fallback_model = _model_by_name(
        required=False,
        allow_null=True,
        help_text="The name of the model that takes over a turn when the first is throttled, is down or "
        "refuses its key.",
    )
    reply_schema = serializers.DictField(
        required=False,
        allow_null=True,
        validators=[validate_reply_schema],
        help_text="A JSON Schema that every reply must meet. Such replies never stream.",
    )
    operators = _usernames()
    support = _usernames("They read conversations and runs, pause, reply and decide approvals. ")

    class Meta:
        model = Agent
        fields = [
            *("id", "slug", "name", "instructions", "model", "enabled", "reply_schema"),
            *("max_inferences", "fallback_model", "daily_tokens_per_actor", "hand_over_when"),
            *("summarize_history", "operators", "support"),
        ]
        extra_kwargs = {"instructions": {"trim_whitespace": False}}

    def to_internal_value(self, data: Any) -> Any:
        user = self.context["request"].user
        if user.is_superuser:
            return super().to_internal_value(data)
        # Judged before the names are looked up, so that the answer does not tell which users exist.
        for role, at_first in {"operators": [user], "support": []}.items():
            people = getattr(self.instance, role).all() if self.instance else at_first
            standing = [person.username for person in people]
            sent = data.get(role, standing)
            if not isinstance(sent, list) or sorted(sent, key=str) != sorted(standing):
                raise exceptions.PermissionDenied(f"Only a superuser may change an agent's {role}.")
            data = {**data, role: standing}
        return super().to_internal_value(data)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        names = ("model", "fallback_model")
        Agent(**{name: attrs.get(name, getattr(self.instance, name, None)) for name in names}).clean()
        return attrs


class OwningAgent:
    """The default of a hidden `agent` field: the one in the path."""

    requires_context = True

    def __call__(self, field: serializers.Field) -> Agent:
        return field.context["view"].agent


def refuse_taken_name(serializer: Any, name: str) -> str:
    """A definition finds sources and connections by name. Those that already share one may keep it."""
    model, row = serializer.Meta.model, serializer.instance
    if (row is None or row.name != name) and (
        model.objects.live().filter(agent=serializer.context["view"].agent, name=name).exists()
    ):
        raise serializers.ValidationError(
            f"This agent already has a {model._meta.verbose_name} of this name."
        )
    return name
