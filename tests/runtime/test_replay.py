"""Runs in flight outlive an upgrade only if the new workflows replay the histories that the old ones wrote.

Never edit or replace a saved history: guard the change with `workflow.patched`. To add the present code's:

    SAVE_HISTORIES=some-name scripts/test tests/runtime/test_replay.py
"""

import json
import os
from datetime import timedelta
from pathlib import Path

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval
from apps.runtime.worker import SANDBOX
from apps.runtime.workflows import TURN, RetentionWorkflow, TurnWorkflow
from tests.support.cast import unique, update
from tests.support.provider import Call, HttpError
from tests.support.waiting import eventually

HISTORIES = Path(__file__).with_name("histories")
SAVED = sorted(HISTORIES.glob("*.json"))


def load(path):
    return WorkflowHistory.from_json(path.stem, path.read_text())


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
async def test_a_saved_history_replays(path):
    replayer = Replayer(workflows=[TurnWorkflow, RetentionWorkflow], workflow_runner=SANDBOX)
    assert (await replayer.replay_workflow(load(path))).replay_failure is None


@workflow.defn(name=TURN)
class ChangedTurn:
    @workflow.run
    async def run(self, run_id):
        await workflow.sleep(timedelta(seconds=1))


async def test_a_changed_workflow_does_not():
    replayer = Replayer(workflows=[ChangedTurn], workflow_runner=UnsandboxedWorkflowRunner())
    with pytest.raises(workflow.NondeterminismError):
        await replayer.replay_workflow(load(HISTORIES / "turn-first.json"))


def anonymous(history):
    """Workers name themselves after their host, also in their sticky queues."""

    def without_names(fields):
        if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
            fields["name"] = "sticky"
        return {name: value for name, value in fields.items() if name != "identity"}

    events = json.loads(history.to_json(), object_hook=without_names)["events"]
    return '{"events": [\n' + ",\n".join(map(json.dumps, events)) + "\n]}\n"


def test_the_saved_histories_hold_every_kind_of_event_that_workflows_now_write(
    stack, reader, provider, source
):
    """The turn waits out a retry, is woken by an approval, and answers."""
    update(source, approval_required=["refund"])
    provider.script(HttpError(429, "Slow down"))
    provider.script(Call("refund", {}))
    provider.script("Done")
    run_id = reader.send()
    approval = eventually(Approval.objects.filter(run=run_id).first)
    eventually(lambda: stack.history_of(run_id).to_json().count("EVENT_TYPE_TIMER_STARTED") == 2)
    decide_approval(approval, approved=True, user=None)

    async def finished(client):
        retention = await client.start_workflow(
            RetentionWorkflow.run, id=unique("retention"), task_queue="formation"
        )
        handles = {"turn": client.get_workflow_handle(f"turn-{run_id}"), "retention": retention}
        for handle in handles.values():
            await handle.result()
        return {kind: await handle.fetch_history() for kind, handle in handles.items()}

    for kind, history in stack.ask_temporal(finished).items():
        if name := os.environ.get("SAVE_HISTORIES"):
            (HISTORIES / f"{kind}-{name}.json").write_text(anonymous(history))
        saved = {event.event_type for path in HISTORIES.glob(f"{kind}-*") for event in load(path).events}
        written = [event for event in history.events if not is_hiccup(event)]
        assert {event.event_type for event in written} <= saved


def is_hiccup(event):
    """A busy machine adds these, and no workflow sees them."""
    return any(event.HasField(f"workflow_task_{how}_event_attributes") for how in ("timed_out", "failed"))
