"""Postgres refuses statements or is out of a worker's reach, Temporal loses its state, or work piles up."""

import asyncio
import time
from contextlib import ExitStack, suppress

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.service import RPCError

from apps.runtime.models import Attempt
from tests.chaos.aftermath import read_histories
from tests.chaos.record import HANDOVER_SECONDS, Handover
from tests.chaos.switches import configured, conversations_locked, read_only, tables_locked
from tests.chaos.traps import mid_answer, strike

READ_ONLY_SECONDS = 10
LOCKED_SECONDS = 6
# By then a probe of the database has gone unanswered.
NOTICED_SECONDS = 4
FLOOD_PER_USER = 3
STARTED = PendingActivityState.PENDING_ACTIVITY_STATE_STARTED


def read_only_postgres(campaign, fault, random):
    with ExitStack() as outage:
        with mid_answer(campaign, fault):
            strike(fault)
            outage.enter_context(read_only(campaign.cluster.stack.postgres))
        time.sleep(READ_ONLY_SECONDS)
    campaign.let_turns_finish()


def time_out_statements(campaign, fault, random):
    postgres = campaign.cluster.stack.postgres
    with ExitStack() as outage:
        with mid_answer(campaign, fault):
            strike(fault)
            outage.enter_context(configured(postgres, "statement_timeout", "2s"))
            outage.enter_context(tables_locked(postgres, Attempt))
        time.sleep(LOCKED_SECONDS)
    campaign.let_turns_finish()


def time_out_locks(campaign, fault, random):
    postgres = campaign.cluster.stack.postgres
    with ExitStack() as outage:
        with mid_answer(campaign, fault):
            strike(fault)
            outage.enter_context(configured(postgres, "lock_timeout", "500ms"))
            outage.enter_context(
                conversations_locked(postgres, [each.chat.key for each in list(campaign.sessions)])
            )
        time.sleep(LOCKED_SECONDS)
    campaign.let_turns_finish()


def wipe_temporal(campaign, fault, random):
    stack = campaign.cluster.stack
    stack.ask_temporal(lambda client: read_histories(campaign.record, client, seconds=5))
    with mid_answer(campaign, fault):
        strike(fault)
        stack.wipe_temporal()
    campaign.let_turns_finish()


def close_relay(campaign, fault, random):
    _cut_off(campaign, fault, "closes")


def hang_relay(campaign, fault, random):
    _cut_off(campaign, fault, "hangs")


def _cut_off(campaign, fault, how):
    """The busier worker, until its runs have ended elsewhere. Temporal says which steps it holds."""
    cluster = campaign.cluster
    fault.handover = handover = Handover()
    with ExitStack() as outage:
        with mid_answer(campaign, fault):
            worker = cluster.busier_worker()
            strike(fault)
            outage.enter_context(cluster.relays[worker].cut(how))
        noticed_at = time.time() + NOTICED_SECONDS
        while (elapsed := time.monotonic() - fault.struck_at) < HANDOVER_SECONDS + 5:
            if steps := _steps_with(worker, cluster):
                # One that it gave back may still wait for a busy worker.
                if any(step.state == STARTED for step in steps.values()):
                    handover.seconds = elapsed
                handover.taken |= {
                    run
                    for run, step in steps.items()
                    if step.last_started_time.ToMilliseconds() / 1000 > noticed_at
                }
            elif elapsed > NOTICED_SECONDS:
                campaign.let_turns_finish(accepted_before=fault.struck_at)
                break
            time.sleep(1)
    campaign.let_turns_finish()


def _steps_with(worker, cluster):
    """The steps that it took and no other worker has taken since, by run."""
    runs = cluster.query("SELECT id::text FROM conversations_run WHERE finished_at IS NULL")
    steps = {}

    async def look_at(client, run_id):
        with suppress(RPCError):
            workflow = await client.get_workflow_handle(f"turn-{run_id}").describe()
            for step in workflow.raw_description.pending_activities:
                if step.last_worker_identity.startswith(f"{worker.popen.pid}@"):
                    steps[run_id] = step

    cluster.stack.ask_temporal(lambda client: asyncio.gather(*(look_at(client, run) for (run,) in runs)))
    return steps


def flood(campaign, fault, random):
    """One actor opens conversations as fast as they are accepted, and reads none."""
    campaign.let_turns_finish()
    strike(fault)
    for _ in range(FLOOD_PER_USER * campaign.options.users):
        campaign.send_unread(campaign.apps[0], campaign.new_turn(), actor="flooder")
    campaign.let_turns_finish()
