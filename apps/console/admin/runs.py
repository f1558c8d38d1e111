from typing import Any
from uuid import UUID

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Sum, Value, When
from django.forms import UUIDField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.html import format_html
from django.utils.text import Truncator

from apps.agents.admin_scope import AgentFilter, choice_filter
from apps.console.admin.conversations import matching_runs
from apps.console.admin.filters import ActorFilter, ConnectionFilter
from apps.console.admin.watched import Watched
from apps.console.advice import model_advice
from apps.console.attention import to_decide
from apps.console.held_back import code_was_held_back
from apps.console.retrying import last_model_of, wait_of, why_it_fell_back
from apps.console.revisions import RevisionFilter
from apps.console.tally import tally_of
from apps.console.timeline import timeline_of
from apps.console.wording import opening_words, token_counts
from apps.conversations.line import first_in_line
from apps.conversations.models import Input, Message, Rating, Run, RunError, RunStatus, rating_of_reply
from apps.delivery.models import Delivery
from apps.runtime.actions import cancel_run
from apps.runtime.models import Approval, Attempt
from formation.admin.display import badge, duration, moment, visible_edges
from formation.admin.operations import operation
from formation.admin.searching import FromDay, ToDay, with_id
from formation.audit import record_change

_AWAITED = {
    Input.Kind.APPROVAL: "approval",
    Input.Kind.CONFIRMATION: "confirmation",
    Input.Kind.CLIENT_TOOL: "the page",
    Input.Kind.SIGN_IN: "a sign-in",
}


def _total(field: str) -> Subquery:
    """Not a join, which would add up every run's attempts before it took one page of them."""
    attempts = Attempt.objects.filter(run=OuterRef("pk")).values("run")
    return Subquery(attempts.annotate(total=Sum(field)).values("total"))


def _awaited() -> Case:
    """One status covers every wait, and only the first is for an operator to end."""
    pending = Input.objects.filter(run=OuterRef("pk"), status=Input.Status.PENDING)
    return Case(
        When(~Q(status=RunStatus.WAITING_INPUT), Value("")),
        *(
            When(Exists(pending.filter(kind=kind)), Value(f"Waiting for {what}"))
            for kind, what in _AWAITED.items()
        ),
        default=Value("Waiting to resume"),
    )


@admin.register(Run)
class RunAdmin(Watched):
    about = "A run is the agent's work on one message. Open it to see why it did or did not answer."
    change_form_template = "console/run.html"
    list_display = ["asked", "agent_link", "state", "first_word", "took", "tokens", "rated", "started"]
    list_filter = [
        AgentFilter,
        ConnectionFilter,
        ActorFilter,
        choice_filter("status", RunStatus),
        choice_filter("error", RunError),
        choice_filter("rating", Rating),
        RevisionFilter,
        FromDay,
        ToDay,
    ]
    list_select_related = ()
    ordering = ["-created_at"]
    search_fields = ["id"]
    search_help_text = "Id, exact key or actor id"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        runs = super().get_queryset(request).prefetch_related("agent", "question")
        return runs.annotate(
            input_tokens=_total("input_tokens"),
            output_tokens=_total("output_tokens"),
            awaited=_awaited(),
            **rating_of_reply(),
        )

    def search(self, queryset: QuerySet, term: str) -> QuerySet:
        delivered = list(Delivery.objects.filter(with_id(term)).values_list("run", flat=True))
        return queryset.filter(Q(pk__in=[*matching_runs(term), *delivered]) | with_id(term))

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listed: Any = super().get_changelist_instance(request)
        listed.tally = tally_of(listed, request.user)
        return listed

    def conversation_id(self, instance: Any) -> UUID:
        return instance.conversation_id

    @admin.display(description="message")
    def asked(self, run: Run) -> str:
        name, actor_id = run.question.actor_name, run.question.actor_id
        who = visible_edges(actor_id) if name in ("", actor_id) else f"{name} · {visible_edges(actor_id)}"
        return format_html("{}<small>{}</small>", opening_words(run), who)

    @admin.display(description="status")
    def state(self, run: Any) -> str:
        return badge(run.status, f"Failed: {run.error}" if run.error else run.awaited)

    def first_word(self, run: Run) -> str:
        return duration(run.first_word_at - run.created_at if run.first_word_at else None)

    def took(self, run: Run) -> str:
        return duration(run.finished_at - run.created_at if run.finished_at else None)

    def tokens(self, run: Run) -> str:
        return token_counts(run)

    @admin.display(description="rating")
    def rated(self, run: Any) -> str:
        if not run.rating:
            return ""
        comment = Truncator(run.rating_comment[:200]).chars(60)
        return format_html("{} {}", badge(run.rating, Rating(run.rating).label), comment)

    def started(self, run: Run) -> str:
        return moment(run.created_at)

    def page_context(self, request: HttpRequest, instance: Any) -> dict[str, Any]:
        run: Run = instance
        ahead = first_in_line(run.conversation_id) if run.status == RunStatus.QUEUED else None
        model = last_model_of(run)
        context = super().page_context(request, run)
        # These tell of instructions, models and servers, which support staff do not see.
        for_operators = {
            "model_advice": model_advice(run, model),
            "code_was_held_back": code_was_held_back(run, model),
            "last_model": model,
            "wait": wait_of(run),
            "fell_back": why_it_fell_back(run),
        }
        return {
            **context,
            **(for_operators if context["operates"] else {}),
            "run": run,
            "steps": [step for step in timeline_of(run) if context["operates"] or step.kind != "attempt"],
            "approvals": to_decide(Approval.objects.filter(run=run)),
            "reply": run.messages.filter(kind=Message.Kind.REPLY).first(),
            "ahead": ahead if ahead != run.pk else None,
            "first_word": self.first_word(run),
            "took": self.took(run),
            "settled": run.is_finished and not run.deliveries.filter(status=Delivery.Status.PENDING).exists(),
        }

    @operation(reads=True)
    def request_body(self, request: HttpRequest, run: Run) -> HttpResponse:
        """Rebuilt when it is opened, as each of a run's requests holds the whole history."""
        from apps.runtime.prompt.recipe import request_as_sent  # The HTTP clients are slow to load.

        attempts = run.attempts.filter(pk=UUIDField().clean(request.GET.get("attempt")))
        return self.render(request, "console/request.html", sent=request_as_sent(get_object_or_404(attempts)))

    @operation()
    def cancel(self, request: HttpRequest, run: Run) -> None:
        if not cancel_run(run):
            raise ValidationError("This run had already finished.")
        record_change(request.user, run, "Cancelled.")
