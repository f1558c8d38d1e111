"""Why answers did not stream or did not fit, and which settings would help."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from apps.agents.models import LanguageModel
from apps.connectors.models import Connector
from apps.conversations.models import ErrorReason, Run, RunStatus
from apps.runtime.models import Attempt
from apps.runtime.prompt.modes import Mode

RECENT_ANSWERS, RECENT_DAYS = 20, 7

SKIPPED_HANDOFF = "Nothing streamed, because the model answered without calling begin_answer."
CALLED_IN_ANSWER = (
    "The model tried to call a tool in its answer, so it was asked again, and that reply came whole."
)


def model_advice(run: Run, model: LanguageModel) -> list[str]:
    turn = getattr(run, "turn", None)
    if turn and run.error_reason == ErrorReason.AGENT_TOO_LARGE:
        return [
            f"The agent's instructions and its {len(turn.tools)} tools take {turn.fixed_size:,} characters of every "
            "request. Shorten the instructions, offer fewer tools, or use a larger context window."
        ]
    if turn and turn.streaming and model.always_buffer:
        return [f"The model {model} has “{_label('always_buffer')}” on, so its answers arrive whole."]
    if not (turn and turn.streaming and turn.tools) or turn.stream_remarks:
        return []
    answered = run.attempts.filter(status=Attempt.Status.SUCCEEDED, tool_calls=None).defer(
        "request", "response"
    )
    if not (answer := answered.first()):
        return []
    if not any(call.is_handoff for call in run.tool_calls.filter(source=None)):
        if answer.purpose == Attempt.Purpose.ANSWER:
            return []
        return [f"{SKIPPED_HANDOFF} Turn on the connection's “Stream remarks too”. {_model_remedy(model)}"]
    if answer.wrote_a_call and model.answer_mode != LanguageModel.AnswerMode.FLATTEN:
        flatten = LanguageModel.AnswerMode.FLATTEN.label
        return [f"{CALLED_IN_ANSWER} To prevent that, set “{_label('answer_mode')}” to “{flatten}”."]
    return []


@dataclass(frozen=True)
class SkippedHandoffs:
    count: int
    of: int
    model_remedy: str


def skipped_handoffs(connector: Connector) -> SkippedHandoffs | None:
    """Among its recent answers. Those made with another model or setting say nothing about the next."""
    agent, model = connector.agent, connector.agent.model
    if not connector.streaming_enabled or connector.stream_remarks or agent.why_answers_are_whole:
        return None
    attempts = Attempt.objects.filter(run=OuterRef("pk"), status=Attempt.Status.SUCCEEDED)
    answered_at_work = attempts.filter(
        purpose=Attempt.Purpose.WORK,
        model=model.name,
        request__recipe__plan__mode=Mode.FORCED_WORK if model.require_handoff else Mode.WORK,
        tool_calls=None,
    )
    recent = Run.objects.filter(
        agent=agent,
        conversation__connector=connector,
        status=RunStatus.COMPLETED,
        created_at__gt=Now() - timedelta(days=RECENT_DAYS),
    ).annotate(skipped=Exists(answered_at_work) & ~Exists(attempts.filter(purpose=Attempt.Purpose.ANSWER)))
    skipped = list(recent.order_by("-created_at").values_list("skipped", flat=True)[:RECENT_ANSWERS])
    return SkippedHandoffs(sum(skipped), len(skipped), _model_remedy(model)) if any(skipped) else None


def _model_remedy(model: LanguageModel) -> str:
    if model.require_handoff:
        return f"Or try another model or server, as this one seems to ignore “{_label('require_handoff')}”."
    return f"Or keep remarks private, and turn on the model's “{_label('require_handoff')}” or use a larger model."


def _label(field: str) -> str:
    return str(LanguageModel._meta.get_field(field).verbose_name).capitalize()  # type: ignore[union-attr]
