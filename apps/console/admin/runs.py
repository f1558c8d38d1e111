import uuid
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet, Sum
from django.forms import UUIDField
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils.text import Truncator

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.console.admin.conversations import matching
from apps.console.timeline import timeline_of
from apps.conversations.actions import first_in_line
from apps.conversations.models import Message, Run, RunError, RunStatus
from apps.delivery.actions import redeliver
from apps.delivery.models import Delivery
from apps.runtime.actions import cancel_run, decide_approval
from apps.runtime.models import Approval
from formation.admin.base import Record
from formation.admin.display import badge, duration, moment, url_of
from formation.admin.operations import operation
from formation.audit import record_change


@admin.register(Run)
class RunAdmin(AgentScoped, Record):
    about = "Each message starts one run. Open it to see why it did or did not answer."
    change_form_template = "console/run.html"
    list_display = ["asked", "agent_link", "state", "first_word", "took", "started"]
    list_filter = [AgentFilter, choice_filter("status", RunStatus), choice_filter("error", RunError)]
    list_select_related = ()
    ordering = ["-created_at"]
    search_fields = ["id"]
    search_help_text = "Exact run id, key or actor id"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("agent", "question")

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> Any:
        if not (term := search_term.strip()):
            return queryset, False
        conversations = list(matching(term).values_list("pk", flat=True))
        try:
            by_id = Q(pk=uuid.UUID(term)) | Q(conversation=uuid.UUID(term))
        except ValueError:
            by_id = Q()
        return queryset.filter(Q(conversation__in=conversations) | by_id), False

    @admin.display(description="message")
    def asked(self, run: Run) -> str:
        return Truncator(run.question.text[:200]).chars(70)

    @admin.display(description="status")
    def state(self, run: Run) -> str:
        return badge(run.status, f"Failed: {run.error}" if run.error else run.get_status_display())

    def first_word(self, run: Run) -> str:
        return duration(run.first_word_at - run.created_at if run.first_word_at else None)

    def took(self, run: Run) -> str:
        return duration(run.finished_at - run.created_at if run.finished_at else None)

    def started(self, run: Run) -> str:
        return moment(run.created_at)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        run: Run = instance
        ahead = first_in_line(run.conversation_id) if run.status == RunStatus.QUEUED else None
        usage = run.attempts.aggregate(input_tokens=Sum("input_tokens"), output_tokens=Sum("output_tokens"))
        return {
            "run": run,
            "steps": timeline_of(run),
            "approvals": run.approvals.filter(status=Approval.Status.PENDING).order_by("call__number"),
            "reply": run.messages.filter(kind=Message.Kind.REPLY).first(),
            "ahead": ahead if ahead != run.pk else None,
            "first_word": self.first_word(run),
            "took": self.took(run),
            "usage": usage,
            "settled": run.is_finished and not run.deliveries.filter(status=Delivery.Status.PENDING).exists(),
        }

    @operation(reads=True)
    def request_body(self, request: HttpRequest, run: Run) -> HttpResponse:
        """Fetched when it is opened, as each of a run's requests holds the whole history."""
        attempts = run.attempts.filter(pk=UUIDField().clean(request.GET.get("attempt")))
        return self.render(request, "console/json.html", value=get_object_or_404(attempts).request)

    @operation()
    def cancel(self, request: HttpRequest, run: Run) -> None:
        if not cancel_run(run):
            raise ValidationError("This run had already finished.")
        record_change(request.user, run, "Cancelled.")


class RunPart(AgentScoped, Record):
    """Shown on its run's page."""

    agent_path = "run__agent"

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        return HttpResponseRedirect(url_of(self.get_object(request, object_id).run))

    @admin.display(description="status")
    def state(self, part: Approval | Delivery) -> str:
        return badge(part.status)

    def created(self, part: Approval | Delivery) -> str:
        return moment(part.created_at)


@admin.register(Approval)
class ApprovalAdmin(RunPart):
    about = "Tool calls that wait for an operator. One left for 24 hours counts as denied."
    list_display = ["tool", "agent_link", "state", "decided_by", "created"]
    list_filter = [AgentFilter, choice_filter("status", Approval.Status)]
    list_select_related = ["call", "run__agent", "decided_by"]
    ordering = ["-created_at"]

    def tool(self, approval: Approval) -> str:
        return approval.call.tool

    def _decide(self, request: HttpRequest, approval: Approval, *, approved: bool) -> None:
        if not decide_approval(approval, approved=approved, user=request.user):
            raise ValidationError(
                "This call was already decided, or its run has ended. The first decision stands."
            )
        outcome = f"{'Approved' if approved else 'Denied'} {approval.call.tool}."
        record_change(request.user, approval.run, outcome)
        messages.success(request, outcome)

    @operation()
    def approve(self, request: HttpRequest, approval: Approval) -> None:
        self._decide(request, approval, approved=True)

    @operation()
    def deny(self, request: HttpRequest, approval: Approval) -> None:
        self._decide(request, approval, approved=False)


@admin.register(Delivery)
class DeliveryAdmin(RunPart):
    about = "Replies and notices on their way to a webhook or a chat platform."
    list_display = ["kind", "agent_link", "state", "tries", "error", "created"]
    list_filter = [AgentFilter, choice_filter("status", Delivery.Status)]
    list_select_related = ()
    # The run's time has an index, and the delivery's has none.
    ordering = ["-run__created_at", "-created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("run__agent")

    @operation()
    def again(self, request: HttpRequest, delivery: Delivery) -> None:
        redeliver(delivery)
        record_change(request.user, delivery.run, f"Redelivered {delivery.pk}.")
        messages.success(request, "It will be delivered again.")
