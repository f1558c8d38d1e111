"""Whether "Stream code too" would have let a run's reader see much more of the answer as it was written."""

from apps.agents.models import LanguageModel
from apps.conversations.models import Run, RunStatus
from apps.runtime.models import Attempt
from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.guard import ReplyGuard

# A line or two that arrives at once goes unnoticed.
MUCH_CHARACTERS = 200
MUCH_SHARE = 0.25
# The guards are run again for each view of the page, so only on the start of a very long answer.
SAMPLE_CHARACTERS = 20_000


def code_was_held_back(run: Run, model: LanguageModel) -> bool:
    if run.status != RunStatus.COMPLETED or not hasattr(run, "turn") or run.turn.stream_code:
        return False
    last = run.attempts.exclude(purpose=Attempt.Purpose.SUMMARY).only("purpose", "response", "run").last()
    if last is None or last.purpose != Attempt.Purpose.ANSWER or not last.response:
        return False
    text = last.response["text"][:SAMPLE_CHARACTERS]
    streamed, could_stream = (
        len(guard(starts_in_reasoning=model.starts_in_reasoning, tool_names=run.turn.tool_names).feed(text))
        for guard in (ReplyGuard, CodeGuard)
    )
    return could_stream - streamed >= max(MUCH_CHARACTERS, MUCH_SHARE * could_stream)
