"""Calls of one response run in their order. Only neighbours that change nothing run side by side."""

import threading
from datetime import timedelta

from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval, ToolCall
from apps.runtime.tools.inputs import not_yet_woken
from tests.support.cast import update
from tests.support.feed import run_in
from tests.support.provider import Call
from tests.support.waiting import PATIENCE, eventually


def test_a_call_starts_only_once_those_before_it_have_ended(reader, provider, source, tools):
    side_by_side = threading.Barrier(2, timeout=PATIENCE)
    tools.behave("add", lambda query: "Added.")
    tools.behave("read", lambda query: str(side_by_side.wait()), read_only_hint=True)
    names = ["add", "add", "read", "read", "add"]
    provider.script(*(Call(name, {"query": str(number)}) for number, name in enumerate(names)))
    provider.respond = lambda body: ["Done."]
    run, _ = reader.ask()

    first, second, *reads, last = calls = list(ToolCall.objects.filter(run=run["id"]))
    assert {call.status for call in calls} == {"succeeded"}
    assert first.finished_at <= second.started_at
    assert all(second.finished_at <= read.started_at < read.finished_at <= last.started_at for read in reads)


def test_a_call_that_waits_holds_those_after_it_though_all_are_asked_about_at_once(
    reader, provider, source, tools
):
    update(source, approval_required=["refund"])
    provider.script(
        Call("refund", {"query": "a"}), Call("refund", {"query": "b"}), Call("lookup", {"query": "c"})
    )
    provider.respond = lambda body: ["Done."]
    with reader.subscribe() as feed:
        run_id = reader.send()
        feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        first, second = Approval.objects.filter(run=run_id)
        decide_approval(second, approved=True, user=None)
        eventually(lambda: not not_yet_woken(timedelta()).filter(pk=run_id))
        assert not tools.calls
        decide_approval(first, approved=True, user=None)
        feed.until_finished(run_id)
    assert [call.arguments["query"] for call in tools.calls] == ["a", "b", "c"]
