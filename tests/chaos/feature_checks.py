"""The promises about decisions, edits, interruptions, files, code and chat platforms."""

import re
from collections import Counter, defaultdict

from tests.chaos.cast import GUARDS
from tests.chaos.record import CODE, FILE_FORMS, TURN, number_of
from tests.chaos.replay import states_of

# After these, a worker may never store what a platform answered.
LOSES_RESPONSES = (
    *("kill_worker", "kill_in_removal", "kill_in_edit", "pause_worker", "crash_postgres"),
    *("drop_connections", "lose_acknowledgements", "read_only_postgres", "close_relay", "hang_relay"),
    *("time_out_statements", "time_out_locks"),
)
IN_FLIGHT_SECONDS = 3
# Any one reader may be away while the code goes by.
ENOUGH_ANSWERS_WITH_CODE = 5


def a_tool_runs_only_if_allowed(record):
    calls = Counter(record.unsafe_calls)
    for chat in (chat for chat in record.chats if chat.waits_for in GUARDS):
        for turn in chat.accepted:
            allowed = chat.decisions.get(turn)
            if calls[turn] and not allowed:
                yield f"{turn} ran its tool with no {chat.waits_for}."
            for run in record.runs.get(turn, []):
                if allowed and not calls[turn] and run.status == "completed" and not run.lost_a_call:
                    yield f"{turn} had its {chat.waits_for}, and its tool never ran."


def an_edit_leaves_no_trace(record):
    def is_gone(chat, removed, by_turn):
        return removed in chat.removed and number_of(chat.removed[removed]) <= number_of(by_turn)

    edited = [chat for chat in record.chats if chat.removed]
    chat_of = {turn: chat for chat in edited for turn in chat.accepted}
    for request in record.requests:
        if chat := chat_of.get(request.turn):
            for turn in (turn for turn in request.recalls if is_gone(chat, turn, request.turn)):
                yield f"{turn} was edited away, and is in the prompt of {request.turn}."
    for chat in edited:
        at_the_end = _turns_shown(chat.last_snapshot)
        kept = {turn for turn in chat.removed if turn in record.runs or turn in at_the_end}
        for visits in chat.readers:
            for state, _ in states_of(visits):
                shown = _turns_shown(state)
                kept |= {turn for turn in shown if is_gone(chat, turn, max(shown, key=number_of))}
        yield from (f"{turn} was edited away, and is still in {chat.key}." for turn in kept)


def _turns_shown(state):
    return {turn for message in state["messages"] for turn in re.findall(TURN, message["id"])}


def an_interruption_stops_the_line(record):
    for chat in record.chats:
        for turn, runs in chat.left_running.items():
            if runs:
                yield f"{turn} asked to interrupt, and left {len(runs)} runs unfinished."


def files_come_back_whole(record):
    for chat in record.chats:
        for turn, upload in chat.uploads.items():
            if not chat.fate and turn in chat.kept and upload.read_back != upload.sent:
                yield f"The file of {turn} reads back as something else."


def files_are_stored_once(record):
    yield from (f"A file's bytes are in the table {table}." for table in record.tables_with_files)
    for place, text in record.outlets():
        if any(form in text for form in FILE_FORMS):
            yield f"A file's bytes reached {place}."


def code_streams_only_where_asked(record):
    answered = streamed = 0
    for chat in record.chats:
        events = (event["data"] for visits in chat.readers for visit in visits for event in visit.events)
        has_streamed = any("`" in data["delta"] for data in events if data["type"] == "text.delta")
        if chat.streams_code:
            streamed += has_streamed
            answered += sum(CODE in each["parts"][0]["text"] for each in chat.last_snapshot["messages"])
        elif has_streamed:
            yield f"Code streamed in {chat.key}, whose connection holds it back."
    if answered >= ENOUGH_ANSWERS_WITH_CODE and not streamed:
        yield f"{answered} answers had code that should stream, and no reader saw any arrive."


def chat_endings(record):
    """For each turn on a platform: how many of its replies are missing, its other messages, and their excuses."""
    losses = record.struck(*LOSES_RESPONSES)
    caught = {turn for fault in losses for turn in fault.caught}
    for chat in record.bot_chats:
        shown, excused = defaultdict(list), Counter()
        for text in chat.shown:
            for turn in set(re.findall(TURN, text)):
                # A platform may drop white space.
                shown[turn].append(text.split())
        for call in chat.calls:
            is_near = (abs(call.at - loss.struck_at) < IN_FLIGHT_SECONDS for loss in losses)
            in_doubt = any(is_near) or (call.turn in caught and chat.platform == "telegram")
            # A preview that was caught was known to be there, and Slack can be asked about a post.
            can_be_known = call.turn in caught if call.is_preview else chat.platform == "slack"
            excused[call.turn] += in_doubt and not can_be_known
        for turn in chat.accepted:
            replies = [reply.split() for run in record.runs.get(turn, []) for reply in run.replies]
            found = sum(reply in shown[turn] for reply in replies)
            yield chat, turn, len(replies) - found, len(shown[turn]) - found, excused[turn]


def a_chat_shows_each_reply_once(record):
    """A second copy, or a preview beside it, needs a call whose response a fault may have lost."""
    for chat, turn, missing, extra, excused in chat_endings(record):
        if missing:
            yield f"The reply to {turn} is not on {chat.platform}."
        if extra > excused:
            yield f"{turn} left {extra} more messages on {chat.platform}, and faults explain {excused}."
    for chat in record.bot_chats:
        yield from (f"On {chat.platform}, {violation}." for violation in chat.violations)


CHECKS = [
    a_tool_runs_only_if_allowed,
    an_edit_leaves_no_trace,
    an_interruption_stops_the_line,
    files_come_back_whole,
    files_are_stored_once,
    code_streams_only_where_asked,
    a_chat_shows_each_reply_once,
]
