"""Approvals and deliveries. Each has a list of its own, and is shown on its run's page if it has a run."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from apps.agents.admin_scope import AgentFilter, AgentScoped, choice_filter
from apps.console.admin.conversations import matching, matching_runs
from apps.console.admin.filters import ConnectionFilter
from apps.console.attention import FAILING
from apps.console.wording import (
    approval_badge,
    connection_link,
    delivery_badge,
    opening_words,
    why_undeliverable,
)
from apps.conversations.disclosure import why_undisclosable
from apps.delivery.actions import redeliver
from apps.delivery.models import Delivery
from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval
from formation.admin.base import Record
from formation.admin.display import link, moment, url_of
from formation.admin.operations import operation
from formation.admin.searching import FromDay, ToDay, with_id
from formation.audit import record_change


class RunRecord(AgentScoped, Record):
    agent_path = "run__agent"
    search_fields = ["id"]
    search_help_text = "Id, exact key or actor id"

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        found = self.get_object(request, object_id)
        if found.run:
            return HttpResponseRedirect(url_of(found.run))
        context = {"undisclosable": why_undisclosable(found.conversation_id), "operates": True}
        return self.render(request, "console/delivery.html", original=found, title=found, **context)

    def search(self, queryset: QuerySet, term: str) -> QuerySet:
        return queryset.filter(with_id(term) | with_id(term, "run__id") | Q(run__in=matching_runs(term)))

    def created(self, part: Approval | Delivery) -> str:
        return moment(part.created_at)


@admin.register(Approval)
class ApprovalAdmin(RunRecord):
    about = "Tool calls that wait for a decision. One left for 24 hours counts as denied."
    list_display = ["tool", "reader", "message", "agent_link", "state", "decided_by", "created"]
    list_filter = [AgentFilter, choice_filter("status", Approval.Status)]
    list_select_related = ["run__agent", "run__question", "decided_by"]
    ordering = ["-created_at"]

    def tool(self, approval: Approval) -> str:
        return approval.request["tool"]

    def reader(self, approval: Approval) -> str:
        return approval.run.question.actor_id

    def message(self, approval: Approval) -> str:
        return opening_words(approval.run)

    @admin.display(description="status")
    def state(self, approval: Approval) -> str:
        return approval_badge(approval)

    def _decide(self, request: HttpRequest, approval: Approval, *, approved: bool) -> None:
        if not decide_approval(approval, approved=approved, user=request.user):
            raise ValidationError(
                "This call was already decided, or its run has ended. The first decision stands."
            )
        outcome = f"{'Approved' if approved else 'Denied'} {approval.request['tool']}."
        record_change(request.user, approval.run, outcome)
        messages.success(request, outcome)

    @operation()
    def approve(self, request: HttpRequest, approval: Approval) -> None:
        if reason := why_undisclosable(approval.run.conversation_id):
            raise ValidationError(f"Not approved, as the call could not run. {reason}")
        self._decide(request, approval, approved=True)

    @operation()
    def deny(self, request: HttpRequest, approval: Approval) -> None:
        self._decide(request, approval, approved=False)


@admin.register(Delivery)
class DeliveryAdmin(RunRecord):
    about = "Replies and notices on their way to a webhook or a chat platform. Failed includes those still retried."
    list_display = ["kind", "connection", "conversation_link", "state", "tries", "error", "created"]
    list_filter = [
        AgentFilter,
        ConnectionFilter,
        choice_filter("status", Delivery.Status, failed=FAILING),
        FromDay,
        ToDay,
    ]
    agent_path = "conversation__connector__agent"
    list_select_related = ()
    ordering = ["-created_at"]

    def search(self, queryset: QuerySet, term: str) -> QuerySet:
        in_matching = queryset.filter(conversation__in=list(matching(term).values_list("pk", flat=True)))
        return super().search(queryset, term) | in_matching

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).prefetch_related("conversation__connector")

    def connection(self, delivery: Delivery) -> str:
        return connection_link(delivery.conversation.connector)

    @admin.display(description="conversation")
    def conversation_link(self, delivery: Delivery) -> str:
        return link(delivery.conversation)

    @admin.display(description="status")
    def state(self, delivery: Delivery) -> str:
        return delivery_badge(delivery)

    @operation()
    def again(self, request: HttpRequest, delivery: Delivery) -> None:
        if reason := why_undeliverable(delivery):
            raise ValidationError(f"Not delivered again. {reason}")
        redeliver(delivery)
        record_change(
            request.user, delivery.run or delivery.conversation.connector, f"Redelivered {delivery.pk}."
        )
        messages.success(request, "It will be delivered again.")
