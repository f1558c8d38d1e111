"""A connection's "Stream code too", from the switch to the reader's feed."""

from tests.support.cast import update
from tests.support.feed import text_of
from tests.support.provider import Gate, HttpError

STEPS = "Then wait until every instance reports that it is healthy. " * 5
ANSWER = (
    f"Run `acme deploy` first. {STEPS}\n\n| Step | Time |\n|---|---|\n| Read | < 50 ms |\n\n"
    "The share is $\\frac{a}{b}$.\n\n```xml\n<think>shown</think>\n```\n\n"
)


def test_code_tables_and_maths_stream_and_reasoning_does_not(reader, provider, connector):
    update(connector, stream_code=True)
    gate = Gate()
    provider.script(ANSWER[:8], ANSWER[8:], "<thi", gate, "nk>\nprivate\n</think>Done.")
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", ANSWER)
        gate.open()
        feed.until_finished(run_id)
    assert "".join(feed.deltas()) == ANSWER
    assert text_of(feed.state, "reply:q1") == f"{ANSWER}Done."


def test_the_switch_is_off_at_first_and_a_turn_keeps_the_setting_that_it_began_with(
    reader, provider, connector
):
    gate = Gate()
    provider.script(gate, HttpError(503, "Busy"))
    provider.script(ANSWER)
    with reader.lawfully() as feed:
        run_id = reader.send()
        assert gate.reached.wait(30)
        update(connector, stream_code=True)
        gate.open()
        feed.until_finished(run_id)
    assert "".join(feed.deltas()) == "Run "
    assert text_of(feed.state, "reply:q1") == ANSWER
