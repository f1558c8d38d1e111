"""After any mix of what a reader can do, a reload shows what following the feed showed."""

import os
import random
from collections import Counter

import pytest

from apps.streaming import backfill
from tests.support.cast import update
from tests.support.feed import FINISHED
from tests.support.provider import Call, Gate
from tests.support.waiting import eventually
from tests.support.writes import conversation_of

MOVES = ["ask", "ask to refund", "ask and hang", "edit", "interrupt", "decide", "rate"]


def model(body):
    last = body["messages"][-1]
    if last["role"] == "user":
        return [Call("refund" if "refund" in last["content"] else "begin_answer", {})]
    asked = [message["content"] for message in body["messages"] if message["role"] == "user"][-1]
    return ["One ", "two", *([Gate()] if "hang" in asked else [])]


def is_at_rest(state):
    """Nothing more will happen until the reader moves."""
    front = next((run for run in state["runs"] if run["status"] not in FINISHED), None)
    texts = {message["id"]: message["parts"][0]["text"] for message in state["messages"]}
    return (
        front is None
        or (
            front["status"] == "waiting_input"
            and any(each["status"] == "pending" for each in state["inputs"])
        )
        or ("hang" in texts[front["messageId"]] and texts.get(f"reply:{front['messageId'][8:]}") == "One two")
    )


@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("CONVERSATION_SEEDS", 1))))
def test_an_old_snapshot_and_the_events_since_equal_a_new_snapshot(
    reader, connector, source, provider, tools, seed
):
    update(connector, capabilities=["rewrite", "confirm"], commands_enabled=True)
    update(source, confirmation_required=["refund"])
    provider.respond = model
    chance, made, confirmed = random.Random(seed), Counter(), 0
    reader.ask("ask", "q0")

    def send(text, **options):
        made["send"] += 1
        for _ in range(chance.choice([1, 2])):
            reader.send(text, f"q{made['send']}", **options)

    def some(kind, state):
        return chance.choice([m["id"] for m in state["messages"] if m["id"].startswith(kind)] or [None])

    for move in chance.sample(MOVES * 2, len(MOVES) * 2):
        if move == "edit":
            before = reader.snapshot()
            send(chance.choice(MOVES[:3]), replaces=some("message:", before).removeprefix("message:"))
            assert reader.stream_status(before["sequence"]) == (410, "cursor_expired")
            continue
        with reader.lawfully() as feed:
            if move == "decide":
                send("ask to refund", if_busy="interrupt")
                run_id = reader.snapshot()["runs"][-1]["id"]
                feed.until(lambda state: run_id in [each["runId"] for each in state["inputs"]])  # noqa: B023
                confirmed += (approved := chance.random() < 0.7)
                assert reader.respond(feed.state["inputs"][-1]["id"], approved).status_code == 200
                feed.until_finished(run_id)
            elif move == "rate":
                send("ask", if_busy="interrupt")
                feed.until_finished(reader.snapshot()["runs"][-1]["id"])
                assert (
                    reader.rate(some("reply:", feed.state), chance.choice(["up", "down"])).status_code == 200
                )
            else:
                send(move, if_busy="interrupt" if move == "interrupt" else "queue")
            # Otherwise the next move races the worker.
            if chance.random() < 0.5:
                eventually(lambda: is_at_rest(reader.snapshot()))
    assert len(tools.calls) == confirmed
    assert backfill.disagreeing([conversation_of(reader).id]) == []
