from itertools import product

import pytest

from apps.native.models import Preview
from tests.support.chat_server import Hangup
from tests.support.provider import Gate
from tests.support.teams import EXPIRED, STOPPED
from tests.support.waiting import eventually


def begin(teams, provider, opening, *rest):
    gate = Gate()
    provider.script(opening, gate, *rest)
    teams.say()
    eventually(Preview.objects.filter(run__in=teams.runs, updates=1).exists)
    return gate


def test_a_stream_is_numbered_and_ends_with_the_answer(teams, provider):
    begin(teams, provider, "One", " two").open()
    assert teams.settled() == ["One two"]
    assert [(call.method, call.arguments["info"].get("streamSequence")) for call in teams.calls] == [
        ("start", 1),
        ("continue", 2),
        ("finish", None),
    ]


def test_an_answer_that_differs_from_the_stream_is_an_edit(teams, provider):
    # Only the finished answer gets the invisible character that makes this bold.
    begin(teams, provider, "**天气：**晴", "。").open()
    assert [text.replace("\u200b", "") for text in teams.settled()] == ["**天气：**晴。"]
    assert teams.methods() == ["start", "continue", "finish", "edit"]


@pytest.mark.parametrize(
    ("why", "code", "same_message"), [(EXPIRED, "stream_expired", True), (STOPPED, "stopped_by_user", False)]
)
def test_a_timeout_is_not_taken_for_stop(teams, provider, why, code, same_message):
    """teams.ts#635: every 403 was read as a person's Stop."""
    gate = begin(teams, provider, "One", " two")
    streamed = list(teams.messages)
    teams.expire_streams(why)
    gate.open()
    assert teams.settled() == ["One two"]
    assert (list(teams.messages) == streamed) is same_message
    assert code in teams.runs.get().previews.get().error


def test_a_lost_response_still_leaves_one_message(install, provider):
    cases = {case: install("teams") for case in product(["continue", "finish"], [True, False])}
    for (method, applied), teams in cases.items():
        teams.on(method, Hangup(applied=applied))
        begin(teams, provider, "One", " two").open()
    for case, teams in cases.items():
        assert (teams.settled(), teams.sent("post")) == (["One two"], []), case
