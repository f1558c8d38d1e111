"""Why a run's answer did not stream or did not fit, and which settings would help."""

from apps.agents.models import LanguageModel
from apps.conversations.models import ErrorReason, Run
from apps.runtime.models import Attempt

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
    if not (turn and turn.streaming and turn.tools):
        return []
    answered = run.attempts.filter(status=Attempt.Status.SUCCEEDED, tool_calls=None).defer(
        "request", "response"
    )
    if not (answer := answered.first()):
        return []
    if not any(call.is_handoff for call in run.tool_calls.filter(source=None)):
        remedy = (
            "Its server seems to ignore tool_choice, so try another model or server."
            if model.require_handoff
            else f"To make it call that first, turn on “{_label('require_handoff')}”."
        )
        return [f"{SKIPPED_HANDOFF} {remedy}"]
    if answer.wrote_a_call and model.answer_mode != LanguageModel.AnswerMode.FLATTEN:
        flatten = LanguageModel.AnswerMode.FLATTEN.label
        return [f"{CALLED_IN_ANSWER} To prevent that, set “{_label('answer_mode')}” to “{flatten}”."]
    return []


def _label(field: str) -> str:
    return str(LanguageModel._meta.get_field(field).verbose_name).capitalize()  # type: ignore[union-attr]
