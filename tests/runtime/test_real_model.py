"""Opt-in: set OPENAI_BASE_URL, OPENAI_MODEL and perhaps OPENAI_API_KEY, with FORMATION_TEST_REAL_MODEL=1."""

import os

import pytest

from apps.runtime.models import Attempt
from tests.support.cast import update
from tests.support.feed import message_in, text_of

pytestmark = pytest.mark.skipif(not os.environ.get("FORMATION_TEST_REAL_MODEL"), reason="needs a real model")


@pytest.mark.parametrize("api", ["chat_completions", "responses"])
def test_a_real_answer_resumes_after_a_disconnect(reader, agent, api):
    update(
        agent.model,
        api=api,
        base_url=os.environ["OPENAI_BASE_URL"],
        model=os.environ["OPENAI_MODEL"],
        api_key=os.environ.get("OPENAI_API_KEY", ""),
    )
    with reader.subscribe() as before:
        run_id = reader.send("In three plain sentences, why is the sky blue?")
        state = before.until(lambda state: text_of(state, "reply:q1"))
    assert message_in(state, "reply:q1")["status"] == "streaming"
    with reader.subscribe(state) as after:
        run = after.until_finished(run_id)

    [attempt] = Attempt.objects.filter(run=run_id)
    assert run["status"] == "completed", attempt.error
    assert state == reader.snapshot()
    assert after.deltas()
    assert text_of(state, "reply:q1").startswith("".join(before.deltas() + after.deltas()))
    print(
        f"{api}: {len(before.deltas())} + {len(after.deltas())} deltas, {attempt.usage}: {text_of(state, 'reply:q1')}"
    )
