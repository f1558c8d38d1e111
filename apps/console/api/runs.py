from typing import Any

from django.db import transaction
from django.db.models import F, JSONField, Prefetch, QuerySet, Value
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from apps.agents.api.views import UnderAgent
from apps.console.api.run_serializers import (
    ApprovalSerializer,
    DecisionSerializer,
    RunQuery,
    RunSerializer,
    with_inputs,
)
from apps.conversations.models import Run, rating_of_reply
from apps.runtime.actions import cancel_run, decide_approval
from apps.runtime.models import Approval, Attempt
from formation.errors import Refusal


class Runs(UnderAgent):
    queryset = Run.objects.annotate(revision=F("turn__revision"), **rating_of_reply()).prefetch_related(
        with_inputs(), "tool_calls", "deliveries"
    )
    serializer_class = RunSerializer
    query_serializer_class = RunQuery
    open_to_support = ("list", "retrieve", "decide")

    def get_queryset(self) -> QuerySet[Any]:
        """Attempts and sources' errors tell of models and servers, so support staff get none."""
        runs, attempts = super().get_queryset(), Attempt.objects.defer("request", "response")
        if self.for_support:
            runs, attempts = runs.annotate(source_errors=Value(None, JSONField())), attempts.none()
        else:
            runs = runs.annotate(source_errors=F("turn__source_errors"))
        return runs.prefetch_related(Prefetch("attempts", attempts))

    @extend_schema(summary="Cancel a run", request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, **path: str) -> Response:
        """Cancelling a finished run changes nothing."""
        run = self.get_object()
        with transaction.atomic():
            if cancel_run(run):
                self.log(run, "Cancelled.")
        return self.retrieve(request)

    @extend_schema(
        summary="Approve or deny a tool call",
        parameters=[OpenApiParameter("approval_id", {"type": "string", "format": "uuid"}, "path")],
        request=DecisionSerializer,
        responses=ApprovalSerializer,
    )
    @action(detail=True, methods=["post"], url_path="approvals/(?P<approval_id>[^/]+)")
    def decide(self, request: Request, approval_id: str, **path: str) -> Response:
        """The first decision stands. Repeating it changes nothing, and the opposite one gets 409."""
        approval = get_object_or_404(Approval, run=self.get_object(), pk=approval_id)
        approved = self.validated(DecisionSerializer).validated_data["approved"]
        with transaction.atomic():
            if decide_approval(approval, approved=approved, user=request.user):
                self.log(
                    approval.run, f"{approval.get_status_display()} the call to {approval.request['tool']}."
                )
        if not approval.is_decided_as(approved=approved):
            raise Refusal(409, "already_decided", f"This approval is already {approval.status}.")
        return Response(ApprovalSerializer(approval).data)
