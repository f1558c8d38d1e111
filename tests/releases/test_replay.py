"""Runs in flight outlive an upgrade only if the new workflows replay the histories that the old ones wrote.

If one of these fails, guard the change with `workflow.patched`.
"""

from datetime import timedelta

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from apps.runtime.temporal.workflows import TURN, RetentionWorkflow, TurnWorkflow
from tests.releases.saved import FOLDER, HISTORIES


def load(path):
    return WorkflowHistory.from_json(path.stem, path.read_text())


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: str(path.relative_to(FOLDER)))
async def test_a_saved_history_replays(path):
    replayer = Replayer(workflows=[TurnWorkflow, RetentionWorkflow])
    assert (await replayer.replay_workflow(load(path))).replay_failure is None


@workflow.defn(name=TURN)
class ChangedTurn:
    @workflow.run
    async def run(self, run_id):
        await workflow.sleep(timedelta(seconds=1))


async def test_a_changed_workflow_does_not():
    replayer = Replayer(workflows=[ChangedTurn], workflow_runner=UnsandboxedWorkflowRunner())
    with pytest.raises(workflow.NondeterminismError):
        await replayer.replay_workflow(load(FOLDER / "0.1.0/turn-answering.history.json"))
