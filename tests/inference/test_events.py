"""What a request tells the runtime besides its answer."""

import pytest

from apps.inference.types import AnswerText, Reasoned
from tests.inference.asking import ask, chunk, exactly
from tests.support.provider import HttpError, Reasoning


def order_of(outcome):
    return [type(event) for event in outcome.events if isinstance(event, AnswerText | Reasoned)]


async def test_reasoning_is_told_once_ahead_of_the_text(provider, api, stream):
    provider.script(Reasoning("one"), Reasoning("two"), "At six.")
    assert order_of(await ask(provider, api, stream=stream)) == [Reasoned] + [AnswerText] * stream


@pytest.mark.parametrize(
    ("deltas", "order"),
    [
        ([{"content": "At six.", "reasoning_content": ""}], [AnswerText]),
        ([{"content": "At six.", "reasoning": "so"}], [Reasoned, AnswerText]),
        ([{"content": "At six."}, {"reasoning": "so"}], [AnswerText, Reasoned]),
        ([{"content": [{"type": "thinking", "thinking": []}]}], [Reasoned]),
    ],
)
async def test_reasoning_is_told_in_its_place(provider, deltas, order):
    provider.script(*exactly(*(chunk(**delta) for delta in deltas), chunk("stop")))
    assert order_of(await ask(provider)) == order


@pytest.mark.parametrize("status", [504, 524])
async def test_a_gateway_that_gives_up_on_a_whole_response_is_told_from_an_outage(provider, status, stream):
    provider.script(HttpError(status, "A timeout occurred"))
    error = (await ask(provider, stream=stream)).error
    assert (error.reason, error.retryable) == ("unavailable" if stream else "gateway_timeout", True)
