"""The promises. Each reads a record, and yields a sentence for every time that it was broken."""

import json
from collections import Counter, defaultdict

from apps.runtime.turn.retries import ATTEMPTS_PER_INFERENCE
from tests.chaos import feature_checks, outage_checks, people_checks
from tests.chaos.record import FOR_STAFF, PRIVATE
from tests.chaos.replay import states_of
from tests.support.feed import FINISHED, message_in, text_of

# What a process may keep without leaking: two full database pools, idle keep-alive connections, freed memory.
SLACK = {"slots": 0, "tasks": 3, "descriptors": 32, "megabytes": 48}


def one_ending_per_message(record):
    for chat, turn, runs in record.kept_turns():
        if len(runs) != 1 or chat.accepted[turn] - {runs[0].id}:
            yield f"{turn} was accepted as {sorted(chat.accepted[turn])}, and has {len(runs)} runs."
        for run in runs:
            if run.status not in FINISHED or len(run.replies) != (run.status == "completed"):
                yield f"{turn} is {run.status}, with {len(run.replies)} replies."


def no_run_fails_without_cause(record):
    struck = {(fault.name, fault.turn) for fault in record.faults}
    for chat, turn, runs in record.kept_turns():
        for run in runs:
            excused = {
                "cancelled": ("cancel", turn) in struck or turn in chat.interrupted,
                "failed": run.most_tries == ATTEMPTS_PER_INFERENCE
                or (run.error == "internal" and ("terminate_workflow", turn) in struck)
                or (run.error == "disclosure_denied" and chat.fate == "revoked"),
            }
            if not excused.get(run.status, True):
                yield f"{turn} ended as {run.status} {run.error}, and no fault explains it."


def no_draft_stays_streaming(record):
    if record.drafts_left:
        yield f"{record.drafts_left} drafts are still open."
    for chat in record.chats:
        for message in chat.last_snapshot["messages"]:
            if message["status"] == "streaming":
                yield f"{message['id']} is still streaming."


def no_gap_or_repeat(record):
    for chat in record.chats:
        for visits in chat.readers:
            cursor = None
            for visit in visits:
                if visit.snapshot:
                    cursor = visit.snapshot["sequence"]
                for event in visit.events:
                    if event["sequence"] != cursor + 1:
                        yield f"A reader of {chat.key} got {event['sequence']} after {cursor}."
                    cursor = event["sequence"]


def state_equals_snapshot(record):
    """At the end, and wherever another reader took a snapshot on the way."""
    for chat in record.chats:
        taken = [visit.snapshot for visits in chat.readers for visit in visits if visit.snapshot]
        snapshots = {snapshot["sequence"]: snapshot for snapshot in taken}
        for visits in chat.readers:
            state = None
            for state, _ in states_of(visits):
                if state != snapshots.get(state["sequence"], state):
                    yield f"A reader of {chat.key} differs from the snapshot at {state['sequence']}."
            if state != chat.last_snapshot:
                yield f"A reader of {chat.key} ends with a state that is not the snapshot."


def no_text_joins_two_attempts(record):
    answers, remarks = defaultdict(list), defaultdict(list)
    for request in record.requests:
        answers[f"reply:{request.turn}"].append(request.answer)
        remarks[f"reply:{request.turn}"].append(request.remark)
    for chat in record.chats:
        for visits in chat.readers:
            wrong = {}
            for state, changed in states_of(visits):
                for reply in answers.keys() & changed:
                    text, status = text_of(state, reply), message_in(state, reply)["status"]
                    sent = answers[reply] + remarks[reply] * (status == "streaming")
                    if not any(
                        each == text if status == "complete" else each.startswith(text) for each in sent
                    ):
                        wrong[reply] = text
            yield from (f"{reply} read {text!r}, which no one request sent." for reply, text in wrong.items())


def nothing_after_revocation(record):
    chats = {chat.key: chat for chat in record.chats}
    for loss in record.losses:
        for visit in (visit for visits in chats[loss.key].readers for visit in visits):
            seen = max((each["sequence"] for each in [visit.snapshot, *visit.events] if each), default=0)
            if loss.secret in (None, visit.secret) and seen > loss.head:
                yield f"A reader lost {loss.key} at {loss.head}, and still got {seen}."
    for chat in record.chats:
        if chat.fate and chat.last_snapshot["messages"]:
            yield f"{chat.key} was {chat.fate}, and can still be read."
        if chat.fate == "erased" and any(turn in record.runs for turn in chat.accepted):
            yield f"{chat.key} was erased, and still has runs."


def nothing_private_leaks(record):
    yield from (f"The private marker reached {place}." for place, text in record.outlets() if PRIVATE in text)
    for chat in record.chats:
        if any(chat.shown_to_outsider[part] for part in ("sequence", "messages", "runs")):
            yield f"Another actor can read {chat.key}."
        if FOR_STAFF in repr(chat.readers):
            yield f"A reader of {chat.key} was told why it was handed over."


def every_request_is_in_the_ledger(record):
    sent = defaultdict(Counter)
    for request in record.requests:
        sent[request.turn][request.digest] += 1
    for _, turn, runs in record.kept_turns():
        if missing := sent[turn] - Counter(attempt for run in runs for attempt in run.attempts):
            yield f"{turn} sent {missing.total()} requests that its ledger lacks."
    summaries = Counter(record.summaries)
    for chat in record.chats:
        if chat.fate != "erased" and sum(summaries[turn] for turn in chat.accepted) > chat.summary_attempts:
            yield f"{chat.key} asked for summaries that its ledger lacks."


def no_unsafe_tool_runs_twice(record):
    for turn, calls in Counter(record.unsafe_calls).items():
        if calls > 1:
            yield f"{turn} ran the unsafe tool {calls} times."


def every_reply_is_delivered(record):
    delivered = defaultdict(set)
    for payload in record.webhooks:
        if payload["type"] == "reply":
            delivered[payload["in_reply_to"]].add((payload["delivery_id"], payload["text"]))
    for chat, turn, runs in record.kept_turns():
        replies = [reply for run in runs for reply in run.replies]
        if chat.has_webhook and not chat.fate and [text for _, text in delivered[turn]] != replies:
            yield f"{turn} has {len(replies)} replies, and its webhook got {len(delivered[turn])} deliveries."


def a_deploy_goes_unnoticed(record):
    deploys = record.struck("rolling_deploy")
    yield from (f"A deploy repeated a model call of {turn}." for turn in record.repeated_during(deploys))
    for chat in record.chats:
        for visit in (visit for visits in chat.readers for visit in visits):
            if visit.ending == "broken" and any(deploy.covers(visit.ended_at) for deploy in deploys):
                yield f"A deploy broke off a subscription to {chat.key}."


def resources_return(record):
    for name, after in record.usage_after.items():
        # Either process of a kind may have done most of the warming up.
        peers = [usage for peer, usage in record.usage_before.items() if peer.split()[0] == name.split()[0]]
        for resource, slack in SLACK.items():
            before = 0 if resource == "slots" else max(getattr(usage, resource) for usage in peers)
            if getattr(after, resource) > before + slack:
                yield f"{name} went from {before} to {getattr(after, resource)} {resource}."
    if record.open_transactions:
        yield f"{record.open_transactions} transactions were left open."


def feeds_match_their_tables(record):
    if record.backfill_complaint:
        yield record.backfill_complaint


def nothing_unexpected(record):
    yield from record.surprises
    for line in record.logs.splitlines():
        if line.startswith("{") and '"exception"' in line and json.loads(line)["level"] != "WARNING":
            yield f"A process logged {line}"


CHECKS = [
    one_ending_per_message,
    no_run_fails_without_cause,
    no_draft_stays_streaming,
    no_gap_or_repeat,
    state_equals_snapshot,
    no_text_joins_two_attempts,
    nothing_after_revocation,
    nothing_private_leaks,
    every_request_is_in_the_ledger,
    no_unsafe_tool_runs_twice,
    every_reply_is_delivered,
    a_deploy_goes_unnoticed,
    *outage_checks.CHECKS,
    *feature_checks.CHECKS,
    *people_checks.CHECKS,
    resources_return,
    feeds_match_their_tables,
    nothing_unexpected,
]
