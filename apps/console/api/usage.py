from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.usage.models import DailyUsage
from apps.usage.reports import GROUPINGS, totals
from formation.api.serializers import Query


class UsageQuery(Query):
    by = serializers.ChoiceField(list(GROUPINGS), default="day")

    def get_fields(self) -> dict[str, Any]:
        return {
            "from": serializers.DateField(source="day__gte", required=False, help_text="The first UTC day."),
            "to": serializers.DateField(source="day__lte", required=False, help_text="The last UTC day."),
            **super().get_fields(),
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "day__gte" in attrs and "day__lte" in attrs and attrs["day__gte"] > attrs["day__lte"]:
            raise serializers.ValidationError({"to": "It is before from."})
        return attrs


class UsageTotalSerializer(serializers.Serializer):
    key = serializers.SerializerMethodField(
        help_text="The day, the model's name, the actor's id or the revision's number. "
        "Null for actors who were erased, and for usage with no revision."
    )
    connector_id = serializers.UUIDField(required=False, help_text="The actor's connection, with by=actor.")
    runs = serializers.IntegerField(source="run_count", help_text="Those that asked a model.")
    input_tokens = serializers.IntegerField(source="tokens_in")
    output_tokens = serializers.IntegerField(source="tokens_out")

    def get_key(self, total: dict[str, Any]) -> str | None:
        return str(total[self.context["view"].ordering[0]] or "") or None


class UsageReport(UnderAgent):
    queryset = DailyUsage.objects.all()
    serializer_class = UsageTotalSerializer
    query_serializer_class = UsageQuery

    @extend_schema(operation_id="list_usage", summary="Sum tokens by day, model, actor or revision")
    def list(self, request: Request, *args: Any, **path: Any) -> Response:
        """In the order of their keys. Usage outlives the erasure of conversations and actors."""
        days = UsageQuery().run_validation(request.query_params.dict())
        by = days.pop("by")
        self.ordering = GROUPINGS[by]
        page = self.paginate_queryset(totals(self.get_queryset().filter(**days), by=by))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)
