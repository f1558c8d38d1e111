import uuid
from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F

from apps.conversations.fence import Fence
from apps.delivery.actions import earlier_answer_is_unsent
from apps.delivery.models import DeliveryPart
from apps.native.models import Preview
from apps.native.previews import previewing
from tests.support.chat import CREATE, EXTEND, SIZES
from tests.support.chat_server import Hold
from tests.support.provider import Gate
from tests.support.waiting import eventually

STEPS = {
    "slack": [
        ("chat.startStream", 0),
        ("chat.appendStream", 0),
        ("chat.stopStream", 0),
        ("chat.update", 0),
        ("chat.postMessage", 0),
        ("chat.postMessage", 1),
    ],
    "telegram": [("sendMessageDraft", 0), ("sendMessage", 0), ("sendMessage", 2)],
    "teams": [("start", 0), ("continue", 0), ("finish", 0), ("post", 0), ("post", 1)],
}
WHILE_THE_MODEL_WRITES = {*CREATE.values(), *EXTEND.values()}


def parts_of(kind):
    return ["One two\n\n" + "a" * SIZES[kind], "b" * SIZES[kind], "c" * SIZES[kind]]


def test_a_worker_killed_at_any_step_loses_no_answer_and_repeats_nothing_on_slack(
    stack, install, agent, provider
):
    """Each conversation is held at one call, before or after the platform acts on it. One kill hits them all."""
    cases, gates = {}, {}

    def respond(body):
        question = body["messages"][-1]["content"]
        (kind, *_), _, _ = cases[question]
        rest = "\n\n".join(parts_of(kind)).removeprefix("One two")
        if question in gates:
            return ["One two" + rest]
        first, second = gates[question] = Gate(), Gate()
        return ["One", first, " two", second, rest]

    provider.respond = respond
    for kind, steps in STEPS.items():
        for method, earlier in steps:
            for applied in (False, True):
                bot, hold = install(kind), Hold(applied=applied)
                bot.on(method, *[None] * earlier, hold)
                cases[f"case {len(cases)}"] = ((kind, method, earlier, applied), bot, hold)

    for question, (_, bot, _) in cases.items():
        bot.say(question)

    def all_are_held():
        shown = dict(Preview.objects.filter(run__agent=agent).values_list("run__question__text", "text"))
        for question, ((_, method, _, _), _, _) in cases.items():
            if shown.get(question) == "One":
                gates[question][0].open()
            elif shown.get(question) == "One two" and method not in WHILE_THE_MODEL_WRITES:
                gates[question][1].open()
        return all(hold.reached.is_set() for _, _, hold in cases.values())

    eventually(all_are_held)
    stack.worker.kill()
    # Stands in for the wait that Slack's history is given to show a post.
    reserved = DeliveryPart.objects.filter(delivery__conversation__connector__agent=agent, status="reserved")
    reserved.update(reserved_at=F("reserved_at") - timedelta(seconds=15))
    stack.worker.start()

    for case, bot, _ in cases.values():
        kind, method, earlier, applied = case
        expected = parts_of(kind)
        # Telegram and Teams cannot be asked what arrived, so a part that was in flight is sent again.
        if applied and method in ("sendMessage", "post"):
            twice = earlier + (kind == "teams")
            expected.insert(twice, expected[twice])
        if applied and method == "start":
            expected.insert(0, "One▌")
        assert bot.settled() == expected, case
        if kind == "slack":
            streamed = bot.sent("chat.startStream") + bot.sent("chat.appendStream")
            assert max(Counter(call["markdown_text"] for call in streamed).values()) == 1, case


async def test_a_worker_that_lost_the_run_cleans_up_nothing(slack, provider):
    provider.script("One", Gate())
    slack.say()
    eventually(Preview.objects.filter(run__in=slack.runs, text="One").exists)
    run = slack.runs.get()
    stale = Fence(conversation_id=run.conversation_id, run_id=run.id, generation=run.generation - 1)
    # As the attempt's own worker, and as that of another attempt, which would clear its predecessors away.
    for attempt_id in (run.previews.get().attempt_id, uuid.uuid4()):
        with pytest.raises(ConnectionError):
            async with previewing(stale, attempt_id, earlier_answer_is_unsent):
                raise ConnectionError
    assert slack.methods() == ["users.info", "chat.startStream"]
    assert run.previews.get().status == "open"
