from rest_framework import serializers

from formation.fields import IdField, WholeNumberField
from formation.limits import ID_CHARACTERS, MAX_SEQUENCE


def operation_field(name: str) -> serializers.ChoiceField:
    """The body names its operation, so that a signature for one route is worthless on another."""
    message = f'Must be "{name}" on this route.'
    return serializers.ChoiceField([name], error_messages={"invalid_choice": message, "required": message})


class ReaderRequestSerializer(serializers.Serializer):
    conversation_key = IdField()
    actor_id = IdField(help_text="Taken from the app's own login, never from its client.")


class SnapshotRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("snapshot_conversation")
    limit = WholeNumberField(
        min_value=1, max_value=2**31 - 1, required=False, allow_null=True, help_text="The newest N messages."
    )
    before = IdField(
        max_length=len("progress:") + ID_CHARACTERS,
        required=False,
        allow_null=True,
        help_text="Only messages that come before the one with this id.",
    )


class StreamRequestSerializer(ReaderRequestSerializer):
    operation = operation_field("stream_conversation")
    after_sequence = WholeNumberField(min_value=0, max_value=MAX_SEQUENCE)
