from typing import Any

from django.db.models import Prefetch
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.conversations.models import ErrorReason, Input, Rating, Run, RunError, RunStatus
from apps.delivery.models import Delivery
from apps.runtime.models import Attempt, ToolCall
from formation.api.serializers import Query, Strict


class UsageSerializer(serializers.Serializer):
    input_tokens = serializers.IntegerField(allow_null=True)
    output_tokens = serializers.IntegerField(allow_null=True)
    raw = serializers.JSONField(source="usage", help_text="As the provider reported it.")


class WithErrorText(serializers.ModelSerializer):
    error = serializers.SerializerMethodField()

    def get_error(self, row: Attempt | Delivery) -> str | None:
        return row.error or None


class AttemptSerializer(WithErrorText):
    status = serializers.ChoiceField(Attempt.Status.choices, source="outcome")
    rejection_rule = serializers.SerializerMethodField(
        help_text="The rule by which validation refused its reply."
    )
    removed = serializers.SerializerMethodField(
        help_text="What validation took out that a reader might miss."
    )
    usage = serializers.SerializerMethodField()

    class Meta:
        model = Attempt
        fields = [
            *("id", "inference", "number", "purpose", "model", "status", "error", "usage"),
            *("rejection_rule", "removed", "is_fallback", "started_at", "finished_at", "retry_at"),
        ]
        read_only_fields = fields

    def get_error(self, row: Any) -> str | None:
        if row.rejection:
            return f"Validation refused the reply ({self.get_rejection_rule(row)})."
        return super().get_error(row)

    def get_rejection_rule(self, attempt: Attempt) -> str | None:
        return attempt.rejection_rule or None

    def get_removed(self, attempt: Attempt) -> str | None:
        return attempt.removed or None

    @extend_schema_field(UsageSerializer(allow_null=True))
    def get_usage(self, attempt: Attempt) -> Any:
        return None if attempt.usage is None else UsageSerializer(attempt).data


class ToolCallSerializer(serializers.ModelSerializer):
    source_id = serializers.UUIDField(allow_null=True)

    class Meta:
        model = ToolCall
        fields = ["id", "source_id", "tool", "arguments", "status", "result", "started_at", "finished_at"]
        read_only_fields = fields


class _OfOneKind(serializers.ListSerializer):
    def get_attribute(self, instance: Any) -> list[Input]:
        child: Any = self.child
        return [asked for asked in instance.inputs.all() if asked.kind == child.kind]


class ConfirmationSerializer(serializers.ModelSerializer):
    kind = Input.Kind.CONFIRMATION

    tool = serializers.CharField(source="request.tool")
    arguments = serializers.JSONField(source="request.arguments", allow_null=True)

    class Meta:
        model = Input
        list_serializer_class = _OfOneKind
        fields = read_only_fields = ["id", "tool", "arguments", "status", "expires_at", "decided_at"]


class ApprovalSerializer(ConfirmationSerializer):
    kind = Input.Kind.APPROVAL

    decided_by = serializers.CharField(source="decided_by.username", allow_null=True)

    class Meta(ConfirmationSerializer.Meta):
        fields = read_only_fields = [*ConfirmationSerializer.Meta.fields, "decided_by"]


class ClientToolCallSerializer(ConfirmationSerializer):
    kind = Input.Kind.CLIENT_TOOL

    answer = serializers.DictField(help_text="The page's `value` or `error`, once it has given one.")

    class Meta(ConfirmationSerializer.Meta):
        fields = read_only_fields = [*ConfirmationSerializer.Meta.fields, "answer"]


def with_inputs() -> Prefetch:
    return Prefetch("inputs", Input.objects.select_related("decided_by"))


class DeliverySerializer(WithErrorText):
    class Meta:
        model = Delivery
        fields = ["id", "kind", "status", "tries", "error", "created_at", "finished_at"]
        read_only_fields = fields


class RunErrorSerializer(serializers.Serializer):
    code = serializers.ChoiceField(RunError.choices, source="error")
    reason = serializers.ChoiceField(ErrorReason.choices, source="error_reason", required=False)
    message = serializers.CharField(source="get_error_display")

    def to_representation(self, instance: Any) -> Any:
        return {name: value for name, value in super().to_representation(instance).items() if value}


class RunSerializer(serializers.ModelSerializer):
    conversation_id = serializers.UUIDField()
    error = serializers.SerializerMethodField()
    revision = serializers.IntegerField(
        allow_null=True,
        help_text="The agent's, when the turn started. Null until then, and for runs from before 0.3.",
    )
    attempts = AttemptSerializer(many=True)
    tool_calls = ToolCallSerializer(many=True)
    approvals = ApprovalSerializer(many=True)
    confirmations = ConfirmationSerializer(many=True, help_text="Only the reader can decide these.")
    client_tools = ClientToolCallSerializer(
        many=True, help_text="The calls that the page was asked to answer."
    )
    rating = serializers.ChoiceField(Rating.choices, allow_null=True, help_text="The reader's, of the reply.")
    rating_comment = serializers.CharField(allow_null=True)
    deliveries = DeliverySerializer(many=True)
    source_errors = serializers.DictField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="What failed or was left out, by the tool source's name. Null until the turn starts.",
    )

    class Meta:
        model = Run
        fields = [
            *("id", "conversation_id", "status", "error", "created_at", "first_word_at", "finished_at"),
            *("attempts", "tool_calls", "approvals", "deliveries", "source_errors"),
            *("confirmations", "client_tools", "rating", "rating_comment", "replaced", "revision"),
        ]
        read_only_fields = fields
        extra_kwargs = {"replaced": {"help_text": "An edit removed its question and its reply."}}

    @extend_schema_field(RunErrorSerializer(allow_null=True))
    def get_error(self, run: Run) -> Any:
        return RunErrorSerializer(run).data if run.error else None


class RunQuery(Query):
    conversation_id = serializers.UUIDField(required=False)
    status = serializers.ChoiceField(RunStatus.choices, required=False)
    rating = serializers.ChoiceField(Rating.choices, required=False)
    revision = serializers.IntegerField(source="turn__revision", min_value=1, required=False)


class DecisionSerializer(Strict):
    approved = serializers.BooleanField()
