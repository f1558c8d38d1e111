"""A check that cannot fail proves nothing, so each is shown a record that breaks its promise and no other."""

import copy

import pytest

from tests.chaos import checks, feature_checks, outage_checks, people_checks
from tests.chaos.record import (
    CODE,
    FILE_FORMS,
    FOR_STAFF,
    PRIVATE,
    Answer,
    BotChat,
    Chat,
    ChatCall,
    Fault,
    Handover,
    Loss,
    ModelRequest,
    Record,
    Said,
    StoredRun,
    Upload,
    Usage,
    Visit,
)

TURN, REPLY = "turn-1", "reply:turn-1"
EMPTY = {"conversationId": "chat", "sequence": 0, "paused": False, "messages": [], "runs": [], "inputs": []}


def reply(text, status):
    return {
        "id": REPLY,
        "status": status,
        "parts": [{"id": "text", "text": text, "streaming": status == "streaming"}],
    }


def upsert(text, status):
    return {"type": "message.upsert", "message": reply(text, status)}


def delta(text):
    return {"type": "text.delta", "messageId": REPLY, "partId": "text", "delta": text}


def sound_record():
    """One turn, whose first attempt was cut."""
    happened = [
        *(upsert("", "streaming"), delta("Old ")),
        *(upsert("", "streaming"), delta("New "), upsert("New words", "complete")),
    ]
    events = [
        {"version": 1, "conversationId": "chat", "sequence": number, "data": data}
        for number, data in enumerate(happened, start=1)
    ]
    chat = Chat(
        "chat",
        "app",
        accepted={TURN: {"run"}},
        readers=[
            [
                Visit("old", snapshot=copy.deepcopy(EMPTY)),
                Visit("old", events=events, ending="broken", ended_at=9),
            ]
        ],
        last_snapshot={**EMPTY, "sequence": 5, "messages": [reply("New words", "complete")]},
        shown_to_outsider=copy.deepcopy(EMPTY),
    )
    return Record(
        chats=[chat],
        requests=[
            ModelRequest(TURN, "body", 1, "Old words", ended_at=2),
            ModelRequest(TURN, "body", 3, "New words"),
        ],
        losses=[Loss("chat", 5, "old")],
        runs={
            TURN: [
                StoredRun("run", "completed", replies=["New words"], attempts=["body", "body"], most_tries=2)
            ]
        },
        unsafe_calls=[TURN],
        webhooks=[{"type": "reply", "in_reply_to": TURN, "delivery_id": "one", "text": "New words"}] * 2,
        usage_before={"web 1": Usage(0, 5, 20, 150)},
        usage_after={"web 1": Usage(0, 5, 30, 160)},
    )


def events_of(record):
    return record.chats[0].readers[0][1].events


def change(thing, **fields):
    vars(thing).update(fields)


def end_as(record, status):
    change(record.runs[TURN][0], status=status, replies=[])
    record.webhooks.clear()


def snapshot_midway(record, text):
    midway = {**EMPTY, "sequence": 2, "messages": [reply(text, "streaming")]}
    record.chats[0].readers.append(
        [Visit("old", snapshot=midway), Visit("old", events=events_of(record)[2:])]
    )


def strike(record, name, at, **fields):
    record.faults.append(Fault(name, at, ended_at=at + 3, struck_at=at, **fields))


def fail_in_an_outage(record):
    end_as(record, "failed")
    change(record.runs[TURN][0], most_tries=4)
    change(record.requests[1], ended_at=21)
    strike(record, "read_only_postgres", 20)


def edit_away(record):
    """An earlier turn, of which nothing is left."""
    record.chats[0].accepted["turn-0"] = {"removed"}
    record.chats[0].removed["turn-0"] = TURN
    return record


def show_the_removed_turn(record):
    chat = edit_away(record).chats[0]
    for snapshot in (chat.readers[0][0].snapshot, chat.last_snapshot):
        snapshot["messages"].insert(0, {**reply("Old", "complete"), "id": "reply:turn-0"})


def stream_code(record):
    change(record.requests[0], answer="`Old` words")
    events_of(record)[1].update(data=delta("`Old"))


def hold_code_back(record):
    state = {**EMPTY, "messages": [{**reply(CODE, "complete"), "id": str(number)} for number in range(5)]}
    record.chats.append(Chat("code", "app", streams_code=True, last_snapshot=state, shown_to_outsider=EMPTY))


def on_platform(record, platform, *also_shown, killed_at=None, **kill):
    """A turn whose preview began at 100 and whose reply was posted at 110."""
    calls = [ChatCall("turn-2", 100, is_preview=True), ChatCall("turn-2", 110, is_preview=False)]
    record.bot_chats.append(BotChat(platform, {"turn-2": set()}, [*also_shown, "turn-2/ Whole"], calls))
    record.runs["turn-2"] = [StoredRun("second", "completed", replies=["turn-2/  Whole"])]
    if killed_at:
        strike(record, "kill_in_edit", killed_at, **kill)
    return record.bot_chats[0]


def with_a_post(record):
    """A conversation of its own, which holds one reply from staff."""
    shown = {**EMPTY, "messages": [{**reply("post-1", "complete"), "id": "message:post-1"}]}
    said = {"said": [Said("post-1", "staff", "staff_message")], "stored": [("post-1", "post-1")]}
    record.chats.append(Chat("posts", "app", last_snapshot=shown, shown_to_outsider=EMPTY, **said))
    record.webhooks.append({"type": "staff_message", "message_id": "post-1", "delivery_id": "two"})
    return record.chats[-1]


def pause_from_the_start(record):
    chat = record.chats[0]
    chat.readers[0][0].snapshot["paused"] = chat.last_snapshot["paused"] = True


def show_an_input(record, *statuses):
    """To one reader after another, in a conversation that is then revoked."""
    states = [
        {**EMPTY, "sequence": 1 + n, "inputs": [{"id": "one", "status": each}]}
        for n, each in enumerate(statuses)
    ]
    readers = [[Visit("old", snapshot=state), Visit("old", snapshot=EMPTY)] for state in states]
    record.chats.append(Chat("asked", "app", readers=readers, last_snapshot=EMPTY, shown_to_outsider=EMPTY))


DAMAGE = {
    checks.one_ending_per_message: [
        lambda record: record.runs.clear() or record.requests.clear() or record.webhooks.clear(),
        lambda record: record.runs[TURN].append(StoredRun("second", "queued")),
        lambda record: record.chats[0].accepted[TURN].add("second"),
        lambda record: end_as(record, "running"),
        lambda record: end_as(record, "completed"),
    ],
    checks.no_run_fails_without_cause: [
        lambda record: end_as(record, "failed"),
        lambda record: end_as(record, "cancelled"),
    ],
    checks.no_draft_stays_streaming: [lambda record: change(record, drafts_left=1)],
    checks.no_gap_or_repeat: [
        lambda record: events_of(record).pop(1),
        lambda record: events_of(record).append(events_of(record)[-1]),
    ],
    checks.state_equals_snapshot: [
        lambda record: events_of(record).pop(),
        lambda record: snapshot_midway(record, "Ol"),
    ],
    checks.no_text_joins_two_attempts: [
        lambda record: events_of(record)[2].update(data=delta("")),
        lambda record: change(record.requests[1], answer="New words, and more"),
        lambda record: change(record.requests[1], answer="", remark="New words"),
    ],
    checks.nothing_after_revocation: [
        lambda record: record.losses.append(Loss("chat", 4)),
        lambda record: record.losses.append(Loss("chat", 4, "old")),
        lambda record: change(record.chats[0], fate="revoked"),
    ],
    checks.nothing_private_leaks: [
        lambda record: events_of(record)[0].update(eventId=PRIVATE),
        lambda record: record.webhooks.append({"type": "progress", "delivery_id": "two", "text": PRIVATE}),
        lambda record: events_of(record)[0].update(eventId=FOR_STAFF),
        lambda record: change(record, logs=PRIVATE),
        lambda record: change(record, histories=[PRIVATE]),
        lambda record: change(on_platform(record, "teams"), all_sent=PRIVATE),
        lambda record: record.chats[0].shown_to_outsider.update(sequence=5),
    ],
    checks.every_request_is_in_the_ledger: [
        lambda record: record.runs[TURN][0].attempts.pop(),
        lambda record: change(record.requests[0], digest="another body"),
        lambda record: record.summaries.append(TURN),
    ],
    checks.no_unsafe_tool_runs_twice: [lambda record: record.unsafe_calls.append(TURN)],
    checks.every_reply_is_delivered: [
        lambda record: record.webhooks.clear(),
        lambda record: record.webhooks.append({**record.webhooks[0], "delivery_id": "two"}),
    ],
    checks.a_deploy_goes_unnoticed: [
        lambda record: record.faults.append(Fault("rolling_deploy", 1, ended_at=4, struck_at=1)),
        lambda record: record.faults.append(Fault("rolling_deploy", 8, ended_at=10, struck_at=8)),
    ],
    outage_checks.a_cut_off_worker_steps_aside: [
        lambda record: strike(record, "hang_relay", 20, handover=Handover(31)),
        lambda record: strike(record, "close_relay", 20, handover=Handover(16, set(range(6)))),
    ],
    outage_checks.no_run_fails_for_an_outage: [fail_in_an_outage],
    outage_checks.no_process_exits: [lambda record: record.exits.append("A worker stopped.")],
    outage_checks.a_flood_repeats_no_request: [lambda record: strike(record, "flood", 1)],
    outage_checks.a_fallback_takes_over: [lambda record: strike(record, "kill_model", 1, turn=TURN)],
    feature_checks.a_tool_runs_only_if_allowed: [
        lambda record: change(record.chats[0], waits_for="approval"),
        lambda record: change(record.chats[0], waits_for="confirmation", decisions={TURN: False}),
        lambda record: (
            change(record.chats[0], waits_for="confirmation", decisions={TURN: True}),
            record.unsafe_calls.clear(),
        ),
    ],
    feature_checks.an_edit_leaves_no_trace: [
        lambda record: change(edit_away(record).requests[1], recalls={"turn-0"}),
        lambda record: edit_away(record).runs.update({"turn-0": [StoredRun("removed", "cancelled")]}),
        show_the_removed_turn,
    ],
    feature_checks.an_interruption_stops_the_line: [
        lambda record: change(record.chats[0], left_running={TURN: ["earlier"]})
    ],
    feature_checks.files_come_back_whole: [
        lambda record: change(record.chats[0], uploads={TURN: Upload("file", "sent", "another")})
    ],
    feature_checks.files_are_stored_once: [
        lambda record: change(record, tables_with_files=["runtime_attempt"]),
        *(lambda record, form=form: change(record, logs=form) for form in FILE_FORMS),
    ],
    feature_checks.code_streams_only_where_asked: [stream_code, hold_code_back],
    feature_checks.a_chat_shows_each_reply_once: [
        lambda record: on_platform(record, "telegram").shown.clear(),
        lambda record: on_platform(record, "telegram", "turn-2/ Whole", killed_at=120),
        lambda record: on_platform(record, "slack", "turn-2/ Whole", killed_at=111),
        lambda record: on_platform(record, "teams", "turn-2/ Wh▌", killed_at=101, caught={"turn-2": "teams"}),
        lambda record: on_platform(record, "slack").violations.append("a stream overflowed"),
    ],
    people_checks.no_post_is_lost_or_doubled: [
        lambda record: with_a_post(record).stored.clear(),
        lambda record: with_a_post(record).stored.append(("post-1", "post-1")),
        lambda record: with_a_post(record).last_snapshot["messages"].clear(),
        lambda record: with_a_post(record) and record.webhooks.pop(),
        lambda record: (
            with_a_post(record) and record.webhooks.append({**record.webhooks[-1], "delivery_id": "3"})
        ),
    ],
    people_checks.no_answer_appears_while_paused: [
        pause_from_the_start,
        lambda record: record.chats[0].held.add(TURN),
        lambda record: record.chats[0].run_in_a_pause.append(TURN),
    ],
    people_checks.no_input_is_answered_twice: [
        lambda record: change(
            record.chats[0], answers={"one": [Answer(TURN, "a", True), Answer(TURN, "b", True)]}
        ),
        lambda record: change(record.requests[1], heard={"an answer that was refused"}),
        lambda record: show_an_input(record, "approved", "denied"),
    ],
    people_checks.no_token_serves_another_actor: [
        lambda record: record.acted_as.append((TURN, "colleague")),
        lambda record: change(record.requests[0], tools_of={"colleague"}),
        lambda record: change(record.requests[0], has_a_token=True),
        lambda record: change(record, logs="Bearer access-0123456789abcdef"),
    ],
    checks.resources_return: [
        lambda record: change(record.usage_after["web 1"], slots=1),
        lambda record: change(record.usage_after["web 1"], tasks=9),
        lambda record: change(record.usage_after["web 1"], descriptors=60),
        lambda record: change(record.usage_after["web 1"], megabytes=200),
        lambda record: change(record, open_transactions=1),
    ],
    checks.feeds_match_their_tables: [lambda record: change(record, backfill_complaint="1 disagrees")],
    checks.nothing_unexpected: [
        lambda record: record.surprises.append("A 500"),
        lambda record: change(record, logs='{"level": "ERROR", "exception": "builtins.KeyError"}'),
    ],
}


def failing(record):
    return [check for check in checks.CHECKS if list(check(record))]


def test_a_sound_record_passes():
    record = sound_record()
    snapshot_midway(record, "Old ")
    record.losses.append(Loss("chat", 0, "a secret that no reader used"))
    edit_away(record)
    change(record.chats[0], waits_for="approval", decisions={TURN: True})
    on_platform(record, "telegram", "turn-2/ Whole", killed_at=111)
    with_a_post(record)
    show_an_input(record, "pending", "denied", "denied")
    change(record.requests[0], answer="", remark="Old words")
    record.acted_as.append((TURN, "owner"))
    assert failing(record) == []


@pytest.mark.parametrize("check", checks.CHECKS, ids=lambda check: check.__name__)
def test_each_check_catches_its_own_damage(check):
    for damage in DAMAGE[check]:
        record = sound_record()
        damage(record)
        assert failing(record) == [check]
