"""Every kind of write, each under the law of the feed. The tests are the only writers."""

import asyncio
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import F

from apps.conversations.actions import set_revoked
from apps.conversations.fence import Fenced, owning, take_ownership
from apps.conversations.locking import locked
from apps.conversations.models import Message, Run
from apps.runtime.actions import cancel_run, erase_conversation
from apps.runtime.turn import finish
from apps.streaming.models import DraftChunk, Event, Feed, FeedMessage
from apps.streaming.writer import DraftStream, Writer
from formation.database import close_pool
from tests.support.feed import Reader, apply, message_in, text_of
from tests.support.writes import add_notices, append_all, conversation_of, start_draft


@pytest.fixture
def reader(database, connector):
    if database.worker.running:
        database.worker.kill()
    if not database.web.running:
        database.web.start()
    return Reader(database.web.url, connector)


def in_threads(function, arguments):
    def work(argument):
        try:
            return function(argument)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(work, arguments))


def disagrees(reader):
    with connection.cursor() as cursor:
        cursor.execute("SELECT feeds_disagreeing(%s)", [[conversation_of(reader).id]])
        return bool(cursor.fetchall())


def test_a_late_or_repeated_append_changes_nothing(reader):
    with reader.lawfully() as feed:
        draft = start_draft(reader)
        assert draft.append(0, "Hé😀") == ("stored", 3)
        assert draft.append(0, "Hé😀 again") == ("stored", 3)
        assert draft.append(9, "ahead") == ("stored", 3)
        assert draft.append(3, "!") == ("stored", 4)
    assert feed.deltas() == ["Hé😀", "!"]


def test_a_stale_owner_can_neither_write_nor_take_the_run_back(reader):
    with reader.lawfully() as feed:
        stale = start_draft(reader)
        stale.append(0, "Old")
        fresh = stale.replaced()
        assert append_all(stale.entry(3, "er"), fresh.entry(0, "New")) == [("fenced", None), ("stored", 3)]
        with pytest.raises(Fenced), owning(stale.fence):
            pass
        with pytest.raises(Fenced), locked(stale.fence.conversation_id):
            take_ownership(Run.objects.get(pk=stale.fence.run_id), step=1, execution=1)
    assert text_of(feed.state, "reply:q1") == "New"
    assert not DraftChunk.objects.filter(attempt_id=stale.attempt_id).exists()


def test_one_locked_or_withheld_draft_does_not_hold_up_its_batch(reader):
    held, revoked, free = (start_draft(reader.but(key=key)) for key in "abc")
    set_revoked(revoked.fence.conversation_id, revoked=True)
    with locked(held.fence.conversation_id):
        [verdicts] = in_threads(
            lambda _: append_all(*(each.entry(0, "x") for each in (held, revoked, free))), [0]
        )
    assert verdicts == [("busy", 0), ("withheld", 0), ("stored", 1)]


async def test_the_writer_merges_pending_text_and_outlasts_a_bad_draft(reader):
    writer = Writer()
    running = asyncio.create_task(writer.run())
    drafts = [start_draft(reader.but(key=key)) for key in "ab"]
    good, bad = (DraftStream(writer, draft.fence, draft.attempt_id, "topic") for draft in drafts)
    try:
        with reader.but(key="a").lawfully() as feed:
            for piece in ("One ", "batch", "." * 20_000):
                good.push(piece)
            bad.push("\x00")
            await asyncio.gather(good.flush(), bad.flush())
    finally:
        running.cancel()
        await close_pool()
    assert [len(delta) for delta in feed.deltas()] == [16_384, 3_625]
    assert text_of(reader.but(key="b").snapshot(), "reply:q1") == ""


@pytest.mark.parametrize("status", ["failed", "cancelled", "completed"])
def test_a_run_that_ends_without_a_reply_fails_its_draft_first(reader, status):
    with reader.lawfully() as feed:
        draft = start_draft(reader)
        draft.append(0, "Kept")
        Run.objects.filter(pk=draft.fence.run_id).update(status=status)
        assert draft.append(4, " not") == ("fenced", None)
    message, run = (event["data"] for event in feed.events[-2:])
    assert (message["message"]["status"], run["run"]["status"]) == ("failed", status)
    assert text_of(feed.state, "reply:q1") == "Kept"
    assert not disagrees(reader)


def test_a_reply_takes_the_place_of_its_draft(reader):
    with reader.lawfully() as feed:
        draft = start_draft(reader)
        draft.append(0, "Draft")
        [later] = add_notices(reader, "Later")
        with owning(draft.fence) as run:
            finish.complete(run, reply="Final", format="markdown")
    assert [message["id"] for message in feed.state["messages"]] == ["message:q1", "reply:q1", str(later)]
    assert "attemptId" not in message_in(feed.state, "reply:q1")
    assert not DraftChunk.objects.filter(attempt_id=draft.attempt_id).exists()
    assert not disagrees(reader)


def test_concurrent_writers_and_rollbacks_leave_no_gap_and_every_snapshot_is_lawful(reader):
    draft = start_draft(reader)
    start, finished = reader.snapshot(), threading.Event()

    def write(seed):
        chance, length = random.Random(seed), 0
        for number in range(40):
            if seed == 0:
                length = draft.append(length, f"{number} ")[1]
                continue
            with transaction.atomic():
                add_notices(reader, f"{seed}.{number}")
                transaction.set_rollback(chance.random() < 0.3)

    def take_snapshots():
        taken = [reader.snapshot()]
        while not finished.is_set():
            taken.append(reader.snapshot())
        return taken

    with reader.lawfully() as feed, ThreadPoolExecutor(1) as beside:
        snapshots = beside.submit(take_snapshots)
        try:
            in_threads(write, range(5))
        finally:
            finished.set()
    events = iter(feed.events)
    for snapshot in snapshots.result():
        while start["sequence"] < snapshot["sequence"]:
            apply(start, next(events))
        assert snapshot == start
    assert len({event["eventId"] for event in feed.events}) == len(feed.events) > 100
    assert not disagrees(reader)


def test_an_edit_is_an_event_and_a_write_that_changes_nothing_is_not(reader, agent):
    [notice] = add_notices(reader, "Frist")
    with reader.lawfully() as feed:
        notice.save()
        agent.name = "Renamed"
        agent.save()
        Message.objects.filter(pk=notice.pk).update(text="First")
    assert [event["data"]["message"]["parts"][0]["text"] for event in feed.events] == ["First"]


@pytest.mark.parametrize("change", ["delete", "reorder", "delete the run"])
def test_a_change_that_events_cannot_express_makes_readers_resnapshot(reader, change):
    draft = start_draft(reader)
    draft.append(0, "Draft")
    [notice] = add_notices(reader, "Notice")
    with reader.subscribe() as feed:
        if change == "delete":
            notice.delete()
        elif change == "reorder":
            Message.objects.filter(pk=notice.pk).update(created_at=F("created_at") - timedelta(days=1))
        else:
            Run.objects.filter(pk=draft.fence.run_id).delete()
        feed.until_closed()
    assert feed.resnapshot
    assert reader.stream_status(feed.state["sequence"]) == (410, "cursor_expired")
    after = reader.snapshot()
    assert after["sequence"] > feed.state["sequence"]
    assert [message["parts"][0]["text"] for message in after["messages"]] == {
        "delete": ["Hi", "Draft"],
        "reorder": ["Notice", "Hi", "Draft"],
        "delete the run": ["Hi", "Notice"],
    }[change]
    assert not Event.objects.filter(conversation_id=draft.fence.conversation_id).exists()
    assert not disagrees(reader)


def test_a_reused_key_never_reuses_a_sequence_number(reader):
    add_notices(reader, "One", "Two", "Three")
    erase_conversation(conversation_of(reader).id)
    assert reader.stream_status(3) == (410, "cursor_expired")
    with reader.subscribe() as feed:
        assert feed.state["sequence"] == 0
        add_notices(reader, "New", "Newer", "Newest")
        feed.until_closed()
    assert feed.resnapshot
    assert reader.stream_status(3) == (410, "cursor_expired")
    assert reader.snapshot()["sequence"] == 7


@pytest.mark.parametrize("first", ["writer", "reader"])
def test_whoever_finds_no_projection_projects_the_whole_history(reader, first):
    add_notices(reader, "Old", "Older than the feed")
    conversation = conversation_of(reader)
    for table in (Feed, FeedMessage, Event):
        table.objects.filter(conversation_id=conversation.id).delete()
    if first == "writer":
        add_notices(reader, "New")
    texts = [message["parts"][0]["text"] for message in reader.snapshot()["messages"]]
    assert texts == ["Old", "Older than the feed", *["New"] * (first == "writer")]
    assert reader.stream_status(0) == (410, "cursor_expired")


def test_pruning_keeps_4096_events_and_the_whole_draft(reader):
    draft = start_draft(reader)
    started_at = reader.snapshot()["sequence"]

    def grow(first, last):
        with connection.cursor() as cursor:
            for start in range(first, last, 500):
                cursor.execute(
                    "SELECT count(*) FROM generate_series(%s::integer, %s::integer) n, drafts_append("
                    "jsonb_build_array(%s::jsonb || jsonb_build_object('start', n))::json)",
                    [start, min(start + 500, last) - 1, json.dumps(draft.entry(0, "x"))],
                )

    length = 4096 + 256 - started_at
    grow(0, length - 1)
    assert reader.stream_status(0) == (200, None)
    grow(length - 1, length)
    assert Event.objects.filter(conversation_id=draft.fence.conversation_id).count() == 4096
    assert [reader.stream_status(cursor)[0] for cursor in (255, 256, 4352, 4353)] == [410, 200, 200, 410]
    assert text_of(reader.snapshot(), "reply:q1") == "x" * length
    with reader.lawfully() as feed:
        cancel_run(Run.objects.get(pk=draft.fence.run_id))
    assert text_of(feed.state, "reply:q1") == "x" * length


def test_a_snapshot_pages_back_through_history(reader):
    for name in ("q1", "q2", "q3"):
        with owning(start_draft(reader, name).fence) as run:
            finish.complete(run, reply="Done", format="markdown")
    start_draft(reader, "q4").append(0, "Open")
    whole = reader.snapshot()

    def page(**fields):
        state = reader.snapshot(**fields)
        assert state["sequence"] == whole["sequence"]
        assert all(message in whole["messages"] for message in state["messages"])
        runs = [run["messageId"].removeprefix("message:") for run in state["runs"]]
        return [message["id"] for message in state["messages"]], runs, state["hasMore"]

    assert "hasMore" not in whole
    assert page(limit=3) == (["reply:q3", "message:q4", "reply:q4"], ["q3", "q4"], True)
    assert page(limit=2, before="reply:q3") == (["reply:q2", "message:q3"], ["q2", "q3", "q4"], True)
    assert page(before="message:q2") == (["message:q1", "reply:q1"], ["q1", "q4"], False)
    assert page(limit=5, before="message:q1") == ([], ["q4"], False)
    assert page(limit=8)[2] is False
    for bad in ({"before": "message:none"}, {"limit": 0}, {"limit": "2"}):
        assert (
            reader.post("conversations/snapshot", operation="snapshot_conversation", **bad).status_code == 400
        )
    assert reader.but(actor="other").snapshot(before="message:none")["messages"] == []
