"""The promises about outages and overload."""

from collections import Counter

from apps.runtime.worker.slots import MOST_ASKED_FOR, MOST_UNASKED
from tests.chaos.cast import SPARE_MODEL
from tests.chaos.record import HANDOVER_SECONDS

# A request for work that is already with Temporal cannot be taken back.
OPEN_POLLS = MOST_ASKED_FOR + MOST_UNASKED
OUTAGES = (
    "read_only_postgres",
    "close_relay",
    "hang_relay",
    "time_out_statements",
    "time_out_locks",
    "wipe_temporal",
)


def a_cut_off_worker_steps_aside(record):
    for fault in record.faults:
        if fault.handover and fault.handover.seconds > HANDOVER_SECONDS:
            yield f"{fault.handover.seconds:.0f} s into {fault.name}, the worker still held a run."
        if fault.handover and len(fault.handover.taken) > OPEN_POLLS:
            yield f"During {fault.name}, the worker took {len(fault.handover.taken)} more runs."


def no_run_fails_for_an_outage(record):
    """Not even on its last attempt, unless the provider was made to fail it."""
    outages = record.struck(*OUTAGES)
    last_requests = {request.turn: request for request in record.requests}
    terminated = {fault.turn for fault in record.struck("terminate_workflow")}
    for chat, turn, runs in record.kept_turns():
        last = last_requests.get(turn)
        failed = any(run.status == "failed" for run in runs) and not chat.fate and turn not in terminated
        if (
            failed
            and last
            and not last.disturbed
            and any(each.covers(last.ended_at or 0) for each in outages)
        ):
            yield f"{turn} failed during an outage."


def no_process_exits(record):
    yield from record.exits


def a_flood_repeats_no_request(record):
    for turn in record.repeated_during(record.struck("flood")):
        yield f"A flood repeated a model call of {turn}."


def a_fallback_takes_over(record):
    asked = Counter(request.turn for request in record.requests if request.model == SPARE_MODEL)
    for fault in record.struck("kill_model"):
        if not asked[fault.turn]:
            yield f"The model of {fault.turn} was down, and its fallback was not asked."


CHECKS = [
    a_cut_off_worker_steps_aside,
    no_run_fails_for_an_outage,
    no_process_exits,
    a_flood_repeats_no_request,
    a_fallback_takes_over,
]
