"""The faults. Each takes the campaign, its own entry in the record and a seeded generator, and mends what it broke."""

import signal
import time
from contextlib import contextmanager, suppress

from temporalio.service import RPCError

from apps.runtime.temporal.workflows import HEARTBEAT_TIMEOUT
from formation.limits import WRITE_DEADLINE_SECONDS
from tests.chaos.chat_faults import kill_in_edit, kill_in_removal
from tests.chaos.clients import PATIENCE, wait_for
from tests.chaos.cluster import wait_ready
from tests.chaos.model import Pause
from tests.chaos.outage_faults import (
    close_relay,
    flood,
    hang_relay,
    read_only_postgres,
    time_out_locks,
    time_out_statements,
    wipe_temporal,
)
from tests.chaos.record import PRIVATE, Loss
from tests.chaos.relay import APPEND, CONVERSATION_LOCK, DELIVERY_LOCK, Trap
from tests.chaos.traps import disturb, mid_answer, strike, trapped
from tests.support.provider import Cut, Drop, HttpError, StreamError


def kill_worker(campaign, fault, random):
    campaign.let_turns_finish()
    with mid_answer(campaign, fault):
        worker = campaign.cluster.busier_worker()
        strike(fault)
        worker.kill()
    worker.launch()
    campaign.let_turns_finish()
    wait_ready(worker)


def kill_web(campaign, fault, random):
    web = random.choice(campaign.cluster.webs)
    with mid_answer(campaign, fault):
        strike(fault)
        web.kill()
    wait_ready(web.launch())


def rolling_deploy(campaign, fault, random):
    campaign.let_turns_finish()
    strike(fault)
    for pair in zip(campaign.cluster.webs, campaign.cluster.workers, strict=True):
        campaign.cluster.restart(pair)
    campaign.let_turns_finish()


def pause_worker(campaign, fault, random):
    """Just before a commit, so that it keeps a conversation's lock. Its runs must end before it wakes."""
    worker = random.choice(campaign.cluster.workers)
    try:
        with trapped([campaign.cluster.relays[worker]], Trap(CONVERSATION_LOCK)):
            strike(fault)
            worker.send_signal(signal.SIGSTOP)
            time.sleep(HEARTBEAT_TIMEOUT.total_seconds() + 1)
            campaign.let_turns_finish(accepted_before=fault.struck_at)
    finally:
        worker.send_signal(signal.SIGCONT)


def crash_postgres(campaign, fault, random):
    postgres = campaign.cluster.stack.postgres
    with mid_answer(campaign, fault):
        strike(fault)
        postgres.stop("immediate")
    time.sleep(random.uniform(0, 4))
    postgres.start()


def drop_connections(campaign, fault, random):
    """The listeners' too."""
    with mid_answer(campaign, fault):
        strike(fault)
        campaign.cluster.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
        )


def lose_acknowledgements(campaign, fault, random):
    """Of a message, of some steps of turns, of an append and of a delivery's claim."""
    cluster = campaign.cluster
    statements = [*[CONVERSATION_LOCK] * 3, APPEND, DELIVERY_LOCK]
    for processes, statement in [
        (cluster.webs, CONVERSATION_LOCK),
        *((cluster.workers, s) for s in statements),
    ]:
        relays = [cluster.relays[process] for process in processes]
        with trapped(relays, Trap(statement, loses_acknowledgement=True)) as sprang:
            if sprang:
                strike(fault)
        time.sleep(random.uniform(0, 0.3))


def stop_temporal(campaign, fault, random):
    temporal = campaign.cluster.stack.temporal
    strike(fault)
    temporal.stop()
    time.sleep(random.uniform(2, 10))
    temporal.start()


def terminate_workflow(campaign, fault, random):
    with mid_answer(campaign, fault) as (session, request):
        workflow = f"turn-{session.run_of(request.turn)}"
        with suppress(RPCError):
            campaign.cluster.stack.ask_temporal(
                lambda client: client.get_workflow_handle(workflow).terminate()
            )
            strike(fault)
        time.sleep(random.uniform(0, 3))


def stall_provider(campaign, fault, random):
    disturb(campaign, fault, Pause(PATIENCE))
    strike(fault)


def cut_provider(campaign, fault, random):
    disturb(campaign, fault, random.choice([Cut(), Drop()]))
    strike(fault)


def fail_provider(campaign, fault, random):
    disturb(campaign, fault, random.choice([StreamError(PRIVATE), HttpError(500, PRIVATE)]))
    strike(fault)


def throttle_provider(campaign, fault, random):
    disturb(campaign, fault, HttpError(429, PRIVATE, retry_after=random.randint(1, 3)))
    strike(fault)


def kill_model(campaign, fault, random):
    """For all of one turn, of an agent that has a fallback."""
    [app] = [app for app in campaign.apps if app.role.has_fallback]
    fault.turn = campaign.new_turn()
    campaign.model.spare_only.add(fault.turn)
    campaign.send_unread(app, fault.turn, actor="owner")
    strike(fault)


def kill_webhook(campaign, fault, random):
    back_at = time.monotonic() + random.uniform(3, 10)
    random.choice(campaign.apps).webhook.status = lambda payload: 200 if time.monotonic() > back_at else 503
    strike(fault)


def stall_reader(campaign, fault, random):
    with mid_answer(campaign, fault) as (session, _):
        session.watchers[1].stall_seconds = WRITE_DEADLINE_SECONDS + 2
        strike(fault)


def drop_readers(campaign, fault, random):
    with mid_answer(campaign, fault):
        for session in list(campaign.sessions):
            random.choice(session.watchers).vanish(forgetting=random.random() < 0.5)
        strike(fault)


def cancel(campaign, fault, random):
    """While the provider is silent, which is the slowest case: no append meets the fence."""
    with mid_answer(campaign, fault) as (session, request):
        with session.sending:
            if session.chat.fate or request.turn in session.chat.removed:
                return
            strike(fault)
            run_id = session.run_of(request.turn)
            session.app.post("runs/cancel", session.chat.key, operation="cancel_run", run_id=run_id)
        wait_for(lambda: request.ended_at, "a cancelled run's request to close")


def rotate_secret(campaign, fault, random):
    with mid_answer(campaign, fault) as (session, _):
        app, old, new = session.app, session.app.secret, random.randbytes(20).hex()
        app.operate("POST", f"connectors/{app.id}/rotate", secret=new)
        strike(fault)
        keys = [each.chat.key for each in list(campaign.sessions) if each.app is app]
        app.secret = app.webhook.secret = new
        campaign.record.losses += [Loss(key, head, old) for key, _, head in campaign.cluster.feeds(keys)]


def revoke(campaign, fault, random):
    with _ending_a_chat(campaign, fault, "revoked") as (session, path):
        session.app.operate("PATCH", path, revoked=True)
        campaign.record.losses += [
            Loss(key, head) for key, _, head in campaign.cluster.feeds([session.chat.key])
        ]


def erase(campaign, fault, random):
    with _ending_a_chat(campaign, fault, "erased") as (session, path):
        # An erasure whose acknowledgement was lost finds nothing the second time.
        session.app.operate("DELETE", path, tolerated=[404])


@contextmanager
def _ending_a_chat(campaign, fault, fate):
    while True:
        with mid_answer(campaign, fault) as (session, _), session.sending:
            # No reader would be left to see the end.
            if session.is_leaving:
                continue
            # Nobody could then decide for a run that waits.
            if not (session.chat.fate or (fate == "revoked" and session.chat.waits_for)):
                [(_, conversation_id, _)] = campaign.cluster.feeds([session.chat.key])
                strike(fault)
                yield session, f"conversations/{conversation_id}"
                session.chat.fate = fate
                return


RESTARTS = [kill_worker, kill_web, rolling_deploy, kill_in_removal, kill_in_edit]
OUTAGES = [
    *(pause_worker, crash_postgres, drop_connections, lose_acknowledgements, stop_temporal),
    *(terminate_workflow, read_only_postgres, close_relay, hang_relay, flood),
    *(time_out_statements, time_out_locks, wipe_temporal),
]
# These strike at any time, also in the middle of the ones above.
MISHAPS = [
    *(stall_provider, cut_provider, fail_provider, throttle_provider, kill_model, kill_webhook),
    *(stall_reader, drop_readers, cancel, rotate_secret, revoke, erase),
]
NAMES = [fault.__name__ for fault in (*RESTARTS, *OUTAGES, *MISHAPS)]
