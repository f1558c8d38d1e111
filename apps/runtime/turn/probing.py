"""A request that only finds out whether the provider takes its files. Nobody is shown what the model writes."""

from contextlib import aclosing

from apps.agents.learning import remember
from apps.conversations.fence import Fence
from apps.inference.client import send
from apps.inference.types import AnswerText, CallBegan, Learned, ProviderError, Reasoned, Usage
from apps.runtime.models import Attempt
from apps.runtime.temporal.workflows import CARRY_ON, Next
from apps.runtime.turn.attempts import ModelRequest
from apps.runtime.turn.contents import contents_for
from apps.runtime.turn.ending import end_attempt
from apps.runtime.turn.loading import owned_run
from apps.runtime.turn.metering import Meter
from apps.runtime.turn.outcome import Outcome, record_outcome
from apps.runtime.turn.retries import FILES_PASSED
from formation.database import Outage, persistently

_PASSED = "The provider took this request, which was only made to find a refused file."


async def probe(fence: Fence, request: ModelRequest) -> Next:
    """It hangs up as soon as the model begins to write."""
    meter = Meter(request)
    try:
        contents = await contents_for(request.body)
        sending = send(request.endpoint, request.body, answering=not request.mode.may_call, contents=contents)
        async with aclosing(sending) as events:
            async for event in events:
                meter.see(event)
                match event:
                    case Learned(facts):
                        await persistently(remember, request.this_try.model, facts)
                    case AnswerText() | Reasoned() | CallBegan():
                        break
    except ProviderError as error:
        if error.reason != "token_limit":
            meter.count_attempt(Attempt.Status.FAILED)
            outcome = Outcome(error, meter.usage, starts_in_reasoning=False, is_labelled=False)
            return await persistently(record_outcome, fence, request, outcome)
    except BaseException as failure:
        # After an outage it is for the next claim to close the attempt, as one that does not count.
        if not isinstance(failure, Outage):
            await meter.record_stop()
        raise
    meter.count_attempt(Attempt.Status.ABANDONED)
    await meter.close(interrupted=True)
    await persistently(_record_passing, fence, request, meter.usage)
    return CARRY_ON


def _record_passing(fence: Fence, request: ModelRequest, usage: Usage | None) -> None:
    with owned_run(fence):
        end_attempt(request, Attempt.Status.ABANDONED, usage, error=_PASSED, error_reason=FILES_PASSED)
