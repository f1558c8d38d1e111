import pytest

from apps.conversations.actions import set_revoked
from apps.native.models import Preview
from apps.runtime.actions import cancel_run
from tests.support.chat_server import BadGateway, Hangup, Hold, Refuse, Throttle
from tests.support.provider import Cut, Gate
from tests.support.waiting import eventually


def begin(slack, provider, *rest):
    """Stream "One", and return the gate that holds the rest back."""
    gate = Gate()
    provider.script("One", gate, *rest)
    slack.say()
    eventually(Preview.objects.filter(run__in=slack.runs, text="One").exists)
    return gate


def test_the_answer_updates_the_streamed_message_as_markdown(slack, provider):
    """vercel/chat#901: edits sent as `text` showed raw Markdown, and failed past 4,000 characters."""
    rest = " **bold**" * 600
    begin(slack, provider, rest).open()
    assert slack.settled() == ["One" + rest]
    assert slack.methods() == [
        "users.info",
        "chat.startStream",
        "chat.appendStream",
        "chat.stopStream",
        "chat.update",
    ]
    assert slack.sent("chat.update")[0]["markdown_text"] == "One" + rest


def test_an_expired_stream_gets_the_answer_in_the_same_message(slack, provider):
    """python-slack-sdk#1859: a stream dies after minutes, and then both append and stop fail."""
    gate = begin(slack, provider, " two")
    streamed = list(slack.messages)
    slack.expire_streams()
    gate.open()
    assert slack.settled() == ["One two"]
    assert list(slack.messages) == streamed


def test_an_answer_too_long_for_a_stream_stops_it_and_arrives_once(slack, provider):
    """CopilotKit#6244: a long reply overflowed one message and appeared as five truncated copies."""
    paragraphs = [f"Paragraph {number} " + "é" * 900 for number in range(15)]
    begin(slack, provider, "\n\n" + "\n\n".join(paragraphs)).open()
    assert "\n\n".join(slack.settled()) == "\n\n".join(["One", *paragraphs])
    assert not slack.sent("chat.appendStream")
    assert len(slack.sent("chat.postMessage")) == 1


@pytest.mark.parametrize(
    ("sender", "team"), [({}, "THOME"), ({"user_team": "TGUEST"}, "TGUEST"), ({"team": "EORG"}, "THOME")]
)
def test_a_channel_stream_names_its_recipient(slack, provider, sender, team):
    """openclaw#21246: channel answers vanished because the recipient's ids were missing."""
    provider.script("One")
    question = slack.say_in_group(**sender)
    assert slack.settled() == ["One"]
    [start] = slack.sent("chat.startStream")
    assert (start["recipient_user_id"], start["recipient_team_id"]) == ("U1", team)
    assert start["thread_ts"] == question["ts"]
    assert not slack.sent("chat.postMessage")


@pytest.mark.parametrize("faults", [[Refuse("block_mismatch")], [Refuse("internal_error")] * 3])
def test_a_stream_that_cannot_be_updated_gives_way_to_a_new_message(slack, provider, faults):
    """openclaw#41525: a broken stream stayed visible beside the fallback answer."""
    slack.on("chat.update", *faults)
    begin(slack, provider, " two").open()
    assert slack.settled() == ["One two"]
    assert slack.methods()[-3:] == ["chat.postMessage", "chat.stopStream", "chat.delete"]


def test_a_preview_that_cannot_be_deleted_is_overwritten(slack, provider):
    slack.on("chat.update", Refuse("block_mismatch"))
    slack.on("chat.delete", Refuse("cant_delete_message"))
    begin(slack, provider, " two").open()
    assert slack.settled() == ["…", "One two"]


def test_a_mention_split_between_two_appends_pings_nobody(slack, provider):
    """turnstone#935: streamed model text could notify a whole channel. The fake reports any ping."""
    first, second = Gate(), Gate()
    provider.script("Hey @chan", first, "nel and", second, " <!here> <@U2>")
    slack.say_in_group()
    eventually(lambda: slack.visible() == ["Hey ▌"])
    first.open()
    eventually(lambda: slack.visible() == ["Hey @\u200bchannel and▌"])
    second.open()
    assert slack.settled() == ["Hey @\u200bchannel and <\u200b!here> <\u200b@U2>"]


@pytest.mark.parametrize("method", ["chat.startStream", "chat.appendStream"])
@pytest.mark.parametrize(
    "fault",
    [Hangup(applied=True), Hangup(applied=False), BadGateway(applied=True), Refuse("fatal_error")],
    ids=repr,
)
def test_an_uncertain_creation_or_append_is_never_repeated(slack, provider, method, fault):
    first, second = Gate(), Gate()
    slack.on(method, fault)
    provider.script("One", first, " two", second, " three")
    slack.say()
    eventually(lambda: slack.sent("chat.startStream"))
    first.open()
    eventually(Preview.objects.filter(run__in=slack.runs, status="stopped", unconfirmed=True).exists)
    second.open()
    assert slack.settled() == ["One two three"]
    assert len(slack.sent(method)) == len(slack.sent("chat.startStream")) == 1


def test_a_lost_creation_that_cannot_be_found_stays_beside_the_answer(slack, provider):
    slack.scopes.remove("im:history")
    slack.on("chat.startStream", Hangup(applied=True))
    provider.script("One")
    slack.say()
    assert slack.settled() == ["One▌", "One"]
    assert slack.runs.get().previews.get().status == "left"


def test_a_throttled_append_is_sent_later_with_the_text_since(slack, provider):
    middle, last = Gate(), Gate()
    slack.on("chat.appendStream", Throttle(1))
    begin(slack, provider, " two", middle, " three", last).open()
    eventually(lambda: slack.sent("chat.appendStream"))
    middle.open()
    eventually(lambda: slack.visible() == ["One two three▌"])
    last.open()
    assert slack.settled() == ["One two three"]


def test_each_creation_and_append_is_reserved_before_it_is_sent(slack, provider):
    gate, start, append = Gate(), Hold(applied=False), Hold(applied=False)
    slack.on("chat.startStream", start)
    slack.on("chat.appendStream", append)
    provider.script("One", gate, " two")
    slack.say()
    reservation = Preview.objects.filter(run__in=slack.runs, unconfirmed=True).values_list(
        "text", "reserved_text"
    )
    assert start.reached.wait(30)
    assert reservation.get() == ("", "One")
    start.opened.set()
    gate.open()
    assert append.reached.wait(30)
    assert reservation.get() == ("One", "One two")
    append.opened.set()
    assert slack.settled() == ["One two"]


def test_the_next_answer_does_not_start_among_the_parts_of_this_one(slack, provider):
    hold, first, gate = Hold(applied=False), Gate(), Gate()
    slack.on("chat.postMessage", hold)
    provider.script(first, "a" * 8000 + "\n\n" + "b" * 8000)
    provider.script("Next", gate)
    for _ in range(3):
        slack.say()
    cancel_run(slack.runs[1])
    first.open()
    eventually(lambda: len(slack.sent("chat.postMessage")) == 1)
    assert gate.reached.wait(30)
    gate.open()
    eventually(lambda: slack.runs.filter(status="completed").count() == 2)
    hold.opened.set()
    assert [text[:4] for text in slack.settled(runs=3)] == ["aaaa", "bbbb", "Next"]


@pytest.mark.parametrize("code", ["token_revoked", "missing_scope"])
def test_a_preview_outlasts_refused_credentials_and_becomes_the_answer(slack, provider, code):
    for method in ("chat.appendStream", "chat.stopStream"):
        slack.on(method, Refuse(code))
    begin(slack, provider, " two").open()
    assert slack.settled() == ["One two"]
    assert not slack.sent("chat.postMessage")


def test_a_withheld_answers_preview_is_removed_even_if_that_takes_another_try(slack, provider):
    hold = Hold(applied=False)
    slack.on("chat.stopStream", hold)
    slack.on("chat.update", Refuse("block_mismatch"))
    slack.on("chat.delete", Hangup(applied=False))
    begin(slack, provider, " two").open()
    assert hold.reached.wait(30)
    set_revoked(slack.runs.get().conversation_id, revoked=True)
    hold.opened.set()
    assert slack.settled() == []
    assert slack.deliveries.get().status == "withheld"


def test_a_lost_creation_is_not_mistaken_for_an_earlier_attempts_preview(slack, provider):
    """The answer would be written into that message, and then deleted with it."""
    failing = Gate()
    slack.on("chat.startStream", None, Hangup(applied=False))
    slack.on("chat.delete", *[Hangup(applied=False)] * 2)
    provider.script("One", failing, Cut())
    provider.script("One")
    slack.say()
    eventually(slack.visible)
    failing.open()
    assert slack.settled() == ["One"]
    assert [preview.status for preview in slack.runs.get().previews.all()] == ["removed", "left"]
