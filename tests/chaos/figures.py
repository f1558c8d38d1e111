"""What a campaign did, and how long recovery took. Times are reported and never judged, as machines differ."""

from collections import Counter
from statistics import median

from tests.chaos.cast import SPARE_MODEL
from tests.chaos.feature_checks import chat_endings

# A killed worker's sockets close at once, but the provider's thread may be slow to run.
KILL_NOTICED_SECONDS = 1
# Until one of these is mended, a cancel may not be stored, or its worker may not be running.
DELAYS_A_CANCEL = (
    *("pause_worker", "crash_postgres", "read_only_postgres", "close_relay", "hang_relay"),
    *("time_out_statements", "time_out_locks"),
)


def describe(record):
    runs = [run for runs in record.runs.values() for run in runs]
    visits = [visit for chat in record.chats for visits in chat.readers for visit in visits]
    faults = Counter(fault.name for fault in record.faults if fault.struck_at)
    erased = sum(len(chat.accepted) for chat in record.chats if chat.fate == "erased")
    yield f"Turns: {record.turn_count} in {len(record.chats) + len(record.bot_chats)} conversations"
    yield f"Endings: {_counts(Counter(f'{run.status} {run.error}'.strip() for run in runs))}, erased {erased}"
    yield from _features(record)
    yield f"Runs that used up their attempts: {sum(run.status == 'failed' and run.most_tries > 3 for run in runs)}"
    yield f"Faults: {faults.total()} ({_counts(faults)})"
    yield f"Model requests: {len(record.requests)}. Calls of the unsafe tool: {len(record.unsafe_calls)}"
    yield (
        f"Readers: {sum(len(visit.events) for visit in visits)} events, "
        f"{sum(not visit.snapshot for visit in visits)} subscriptions, "
        f"{sum(bool(visit.snapshot) for visit in visits)} snapshots"
    )
    yield f"From a worker's kill to the next model request: {_spread(list(_resumptions(record)))}"
    yield f"From a cancel to the model request closing: {_spread(list(_cancellations(record)))}"
    handovers = [fault.handover for fault in record.faults if fault.handover and fault.handover.seconds]
    yield f"From a cut to the worker last holding a step: {_spread([each.seconds for each in handovers])}"
    yield f"Temporal histories read: {len(record.histories)} of {record.workflow_count}"
    yield f"Runs whose requests were rebuilt from the ledger: {sum(run.rebuilt for run in runs)} of {len(runs)}"
    for name, after in record.usage_after.items():
        before = vars(record.usage_before[name])
        yield f"{name}: " + ", ".join(f"{key} {before[key]} to {value}" for key, value in vars(after).items())


def _features(record):
    chats = record.chats
    used = {
        "turns edited away": sum(len(chat.removed) for chat in chats),
        "interruptions": sum(len(chat.left_running) for chat in chats),
        "files": sum(len(chat.uploads) for chat in chats),
        "posts and staff replies": sum(each.id.startswith("post") for chat in chats for each in chat.said),
        "pauses": sum(chat.pauses for chat in chats),
        "handovers": len({each["delivery_id"] for each in record.webhooks if each["type"] == "handover"}),
        "client tools": sum(len(chat.answers) for chat in chats if chat.waits_for == "client_tool"),
        "sign-ins": sum(len(chat.answers) for chat in chats if chat.waits_for == "sign_in"),
        "inputs with two answers": sum(len(each) > 1 for chat in chats for each in chat.answers.values()),
        "calls as a person": len(record.acted_as),
        "summaries": len(record.summaries),
        "remarks": sum(bool(request.remark) for request in record.requests),
        "requests to the fallback": sum(request.model == SPARE_MODEL for request in record.requests),
    }
    decided = (
        f"{chat.waits_for}s {'given' if yes else 'refused'}"
        for chat in chats
        for yes in chat.decisions.values()
    )
    yield f"Used: {_counts(Counter(decided) + Counter(used))}"
    yield f"Turns on platforms: {_counts(Counter(chat.platform for chat in record.bot_chats for _ in chat.accepted))}"
    caught = (f"{fault.name} {kind}" for fault in record.faults for kind in fault.caught.values())
    yield f"Calls that a kill caught: {_counts(Counter(caught))}"
    excused = sum(min(extra, excuses) for *_, extra, excuses in chat_endings(record))
    yield f"Extra messages that a platform's limits excuse: {excused}"


def _resumptions(record):
    for kill in record.struck("kill_worker"):
        for lost in record.requests:
            if (
                lost.hung_up
                and lost.started_at < kill.struck_at < lost.ended_at < kill.struck_at + KILL_NOTICED_SECONDS
            ):
                repeats = [
                    each.started_at
                    for each in record.requests
                    if (each.turn, each.digest) == (lost.turn, lost.digest)
                ]
                if later := [moment for moment in repeats if moment > lost.ended_at]:
                    yield later[0] - kill.struck_at


def _cancellations(record):
    outages = record.struck(*DELAYS_A_CANCEL)
    for cancel in record.struck("cancel"):
        if not any(each.struck_at < cancel.ended_at and cancel.struck_at < each.ended_at for each in outages):
            for request in record.requests:
                if request.turn == cancel.turn and request.started_at < cancel.struck_at < (
                    request.ended_at or 0
                ):
                    yield request.ended_at - cancel.struck_at


def _counts(counter):
    return ", ".join(f"{name} {count}" for name, count in sorted(counter.items()))


def _spread(seconds):
    if not seconds:
        return "not measured"
    return f"median {median(seconds):.2f} s, longest {max(seconds):.2f} s, of {len(seconds)}"
