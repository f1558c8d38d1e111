"""What holds on all three platforms."""

import pytest

from apps.conversations.actions import set_revoked
from apps.native.actions import erase_preview_text
from apps.native.models import Preview
from apps.runtime.actions import cancel_run
from tests.support.cast import update
from tests.support.chat import CREATE, EXTEND, POST
from tests.support.chat_server import PREVIEW_INTERVAL, Hold, Refuse, Throttle
from tests.support.provider import Call, Cut, Gate, HttpError
from tests.support.waiting import eventually


def shows(bot, *texts):
    eventually(lambda: bot.visible() == list(texts))


def test_words_show_while_the_model_writes_and_one_answer_remains(bot, provider):
    first, second = Gate(), Gate()
    provider.script("Tea is", first, " ready", second, ". Use `pour()`.")
    bot.say()
    shows(bot, "Tea is▌")
    first.open()
    shows(bot, "Tea is ready▌")
    second.open()
    assert bot.settled() == [
        "Tea is ready. Use pour()." if bot.kind == "telegram" else "Tea is ready. Use `pour()`."
    ]
    # The last flush showed all that the guard let through, and no more.
    assert bot.runs.get().previews.values_list("status", "text").get() == ("replaced", "Tea is ready. Use ")


def test_with_streaming_off_the_answer_is_one_post(bot, provider):
    update(bot.connector, streaming_enabled=False)
    provider.script("Tea is ready.")
    bot.say()
    assert bot.settled() == ["Tea is ready."]
    assert [method for method in bot.methods() if method in (CREATE[bot.kind], POST[bot.kind])] == [
        POST[bot.kind]
    ]


@pytest.mark.parametrize("kind", ["telegram", "teams"])
def test_groups_get_no_preview_where_the_platform_has_none(install, provider, kind):
    bot = install(kind)
    provider.script("Tea is ready.")
    bot.say_in_group()
    assert bot.settled() == ["Tea is ready."]
    assert not bot.sent(CREATE[kind])


def test_a_platform_that_hangs_holds_up_neither_the_model_nor_the_run(bots, provider):
    holds, gate = [Hold(applied=True) for _ in bots], Gate()
    provider.respond = lambda body: ["One", gate, " two", " three"]
    for bot, hold in zip(bots, holds, strict=True):
        bot.on(CREATE[bot.kind], hold)
        bot.say()
    assert all(hold.reached.wait(30) for hold in holds)
    gate.open()
    for bot, hold in zip(bots, holds, strict=True):
        eventually(bot.runs.filter(status="completed").exists)
        assert not bot.sent(POST[bot.kind])
        hold.opened.set()
    assert [bot.settled() for bot in bots] == [["One two three"]] * 3


def test_a_refused_update_stops_the_preview_and_the_whole_answer_arrives(bot, provider):
    """vercel/chat#607, CopilotKit#6244, openclaw#115669: a failed update lost the rest or repeated the start."""
    first, second = Gate(), Gate()
    provider.script("One", first, " two", second, " three")
    bot.say()
    shows(bot, "One▌")
    bot.on(EXTEND[bot.kind], Refuse("msg_too_long"))
    first.open()
    eventually(Preview.objects.filter(run__in=bot.runs, status="stopped").exists)
    updates = len(bot.sent(EXTEND[bot.kind]))
    second.open()
    assert bot.settled() == ["One two three"]
    assert len(bot.sent(EXTEND[bot.kind])) == updates


def test_a_refused_creation_leaves_a_buffered_answer(bot, provider):
    bot.on(CREATE[bot.kind], Refuse("not_allowed"))
    provider.script("Tea is ready.")
    bot.say()
    assert bot.settled() == ["Tea is ready."]
    assert len(bot.sent(CREATE[bot.kind])) == 1


def test_a_throttled_preview_waits_as_told_and_so_does_the_answer(bots, provider):
    """GenericAgent#214: a throttled draft caused another call within the pause, which the fakes report."""
    gate = Gate()
    provider.respond = lambda body: ["One", gate, " two"]
    for bot in bots:
        bot.on(CREATE[bot.kind], Throttle(2))
        bot.say()
    eventually(lambda: all(bot.sent(CREATE[bot.kind]) for bot in bots))
    gate.open()
    assert [bot.settled() for bot in bots] == [["One two"]] * 3


def test_a_failed_attempt_is_withdrawn_and_never_extended(bots, provider):
    def all_show(*previews):
        eventually(lambda: [bot.visible() for bot in bots] == list(previews))

    failing, retry, ending = Gate(), Gate(), Gate()
    provider.respond = lambda body: ["Wrong start", failing, Cut()]
    for bot in bots:
        bot.say()
    all_show(*[["Wrong start▌"]] * 3)
    provider.respond = lambda body: [retry, "Right", ending, " answer"]
    failing.open()
    all_show([], ["…▌"], [])
    retry.open()
    all_show(*[["Right▌"]] * 3)
    ending.open()
    for bot in bots:
        assert bot.settled() == ["Right answer"]
        assert [preview.status for preview in bot.runs.get().previews.all()] == ["removed", "replaced"]


def test_a_failed_run_leaves_one_short_notice(bot, provider):
    provider.script(HttpError(401, "Bad key sk-secret"))
    bot.say()
    assert bot.settled() == ["Sorry, I could not answer that. Please try again."]


def test_a_cancelled_run_takes_its_preview_back(bot, provider):
    provider.script("Half an", Gate())
    bot.say()
    shows(bot, "Half an▌")
    cancel_run(bot.runs.get())
    assert bot.settled() == ["…▌"] * (bot.kind == "telegram")


def test_a_revoked_conversation_loses_its_preview_and_gets_no_more_text(bot, provider):
    gate = Gate()
    provider.script("Public", gate, " secret")
    bot.say()
    shows(bot, "Public▌")
    set_revoked(bot.runs.get().conversation_id, revoked=True)
    shows(bot, *["…▌"] * (bot.kind == "telegram"))
    gate.open()
    assert bot.settled() == ["I may not show that answer here. Please ask whoever runs this bot."]
    assert "secret" not in str(bot.calls)


def test_progress_is_a_message_of_its_own_and_leaves_the_preview_open(bot, provider, source):
    late, gate = Hold(applied=False), Gate()
    bot.on(POST[bot.kind], late)
    provider.script(Call("lookup", {"query": "tea"}))
    provider.script("Private musing", Call("report_progress", {"text": "Found it", "evidence": ["r1"]}))
    provider.script(Call("begin_answer"))
    provider.script("Tea is", gate, " ready")
    bot.say()
    shows(bot, "Tea is▌")
    late.opened.set()
    eventually(lambda: sorted(bot.visible()) == ["Found it", "Tea is▌"])
    gate.open()
    assert sorted(bot.settled()) == ["Found it", "Tea is ready"]
    assert "musing" not in str(bot.calls)


def test_many_small_deltas_are_coalesced(slack, provider):
    gate = Gate()

    def words(body):
        yield "word "
        yield gate
        yield from ["word "] * 400

    provider.respond = words
    slack.say()
    shows(slack, "word ▌")
    gate.open()
    assert slack.settled() == ["word " * 401]
    *timed, _flush = [call.at for call in slack.calls if call.method in (CREATE["slack"], EXTEND["slack"])]
    assert len(timed) <= 1 + (timed[-1] - timed[0]) / PREVIEW_INTERVAL


def test_retention_erases_the_text_and_keeps_the_id(slack, provider):
    provider.script("Tea is ready.")
    slack.say()
    slack.settled()
    erase_preview_text([slack.runs.get().id])
    preview = slack.runs.get().previews.get()
    assert (preview.text, preview.reserved_text, [preview.message_id]) == ("", "", list(slack.messages))
