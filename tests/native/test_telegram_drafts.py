import pytest

from apps.native.models import Preview
from tests.support.cast import update
from tests.support.provider import Cut, Gate
from tests.support.waiting import eventually


def test_no_draft_is_empty_and_none_follows_the_answer(telegram, provider):
    """openab#1249: clearing a draft with empty text left animated dots."""
    failing = Gate()
    provider.script("Wrong", failing, Cut())
    provider.script("**Right**")
    telegram.say()
    eventually(lambda: telegram.draft)
    failing.open()
    assert telegram.settled() == ["Right"]
    drafts = telegram.sent("sendMessageDraft")
    ids = {draft["text"]: draft["draft_id"] for draft in drafts}
    assert list(ids) == ["Wrong", "…", "**Right**"]
    assert ids["Wrong"] == ids["…"] != ids["**Right**"]
    assert all(draft.keys() == {"chat_id", "draft_id", "text"} for draft in drafts)
    assert [method for method in telegram.methods() if method.startswith("send")][-1] == "sendMessage"


@pytest.mark.parametrize(("stream_code", "text"), [(False, "**Tea**"), (True, "Tea")])
def test_a_draft_is_formatted_only_with_stream_code(telegram, provider, stream_code, text):
    update(telegram.connector, stream_code=stream_code)
    provider.script("**Tea**", Gate())
    telegram.say()
    draft = eventually(lambda: telegram.sent("sendMessageDraft"))[0]
    assert (draft["text"], "entities" in draft) == (text, stream_code)


def test_white_space_alone_is_no_draft(telegram, provider):
    """nullclaw#329: such a draft was refused with 400."""
    provider.script(" \n\n", "`code`")
    telegram.say()
    assert telegram.settled() == ["code"]
    assert not telegram.sent("sendMessageDraft")


def test_a_draft_is_sent_again_while_the_model_pauses(telegram, provider):
    provider.script("Ask @someone", Gate())
    telegram.say()
    eventually(lambda: len(telegram.sent("sendMessageDraft")) >= 2)
    assert {draft["text"] for draft in telegram.sent("sendMessageDraft")} == {"Ask @\u2060someone"}


def test_a_draft_stops_at_the_limit(telegram, provider):
    first, second = Gate(), Gate()
    provider.script("One", first, " 😀" * 1400, second)
    telegram.say()
    eventually(lambda: telegram.draft)
    first.open()
    eventually(Preview.objects.filter(run__in=telegram.runs, status="stopped").exists)
    second.open()
    assert " ".join(telegram.settled()) == "One" + " 😀" * 1400
    assert {draft["text"] for draft in telegram.sent("sendMessageDraft")} == {"One"}
