"""The forward migration and backfill_streams. What the triggers made as it happened is the right answer."""

import io
import json

import psycopg
import pytest
from django.core import checks
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from apps.conversations.models import Conversation
from apps.streaming import backfill
from apps.streaming.models import Event, Feed, Watermark
from benchmarks.backfill import SEED
from formation.database import operations
from tests.releases.saved import RELEASES, postgres_tool
from tests.support.cast import make_agent, make_connector
from tests.support.forking import Forked
from tests.support.ledger import make_run
from tests.support.scratch import is_waiting_for_a_lock, scratch_database, sql
from tests.support.waiting import eventually

DAMAGE = [
    "DELETE FROM streaming_feed WHERE conversation_id = %s",
    "DELETE FROM streaming_feedmessage WHERE conversation_id = %s AND message_id LIKE 'reply:%%'",
    "UPDATE streaming_feedmessage SET document = jsonb_set(document, '{parts,0,text}', '1') WHERE conversation_id = %s",
    "UPDATE streaming_feedmessage SET position = -position WHERE conversation_id = %s",
    "INSERT INTO streaming_feedmessage VALUES (%s, 'message:ghost', 99, '{}')",
    "DELETE FROM streaming_feedrun WHERE conversation_id = %s AND number = 1",
    "UPDATE streaming_feedrun SET document = jsonb_set(document, '{status}', '1') WHERE conversation_id = %s",
    "UPDATE streaming_feedrun SET message_id = 'message:ghost' WHERE conversation_id = %s",
]


@pytest.fixture
def url(database):
    with scratch_database(database) as url:
        yield url


@pytest.fixture
def connector(url, provider):
    return make_connector(make_agent(provider))


def converse(connector, count):
    """Conversations of three messages, in the order in which a backfill meets them."""
    for number in range(count):
        make_run(connector, key=str(number))
        make_run(connector, key=str(number), status="failed", error="truncated")
    return list(Conversation.objects.order_by("pk").values_list("pk", flat=True))


def states():
    return sql(
        "SELECT id, state.* FROM conversations_conversation, feed_state(id, NULL, NULL) state ORDER BY id"
    )


def heads():
    return dict(Feed.objects.values_list("conversation_id", "head"))


def run(*arguments, output=None):
    output = output or io.StringIO()
    call_command("backfill_streams", *arguments, stdout=output, verbosity=0)
    return output.getvalue()


def test_check_finds_each_kind_of_damage_and_backfill_mends_only_that(connector):
    *damaged, sound = converse(connector, len(DAMAGE) + 1)
    right, before = states(), heads()
    assert run("--check") == "Conversations: 9. Feeds that disagree: 0.\n"
    for statement, conversation_id in zip(DAMAGE, damaged, strict=True):
        sql(statement, conversation_id)
    wrong, report = states(), io.StringIO()
    with pytest.raises(CommandError) as failure:
        run("--check", "--batch-size=1", output=report)
    assert failure.value.returncode == 1 and states() == wrong
    assert [str(id) in report.getvalue() for id in (*damaged, sound)] == [True] * len(damaged) + [False]

    assert run("--batch-size=10") == "Conversations: 9. Feeds rebuilt: 8.\n"
    assert states() == right and heads()[sound] == before[sound]
    assert all(Feed.objects.get(pk=id).floor > before[id] for id in damaged[1:])
    assert "disagree: 0" in run("--check")


def test_a_draft_is_no_disagreement_and_survives_a_rebuild(connector):
    make_run(connector, key="chat")
    running = make_run(connector, key="chat", status="running")
    ids = {"conversation_id": str(running.conversation_id), "attempt_id": str(running.id)}

    def append(start, text):
        batch = json.dumps([{**ids, "generation": 0, "start": start, "text": text}])
        assert sql("SELECT verdict FROM drafts_append(%s)", batch) == [("stored",)]

    sql("SELECT draft_open(%s, %s, %s)", running.conversation_id, running.id, running.id)
    append(0, "Hel")
    make_run(connector, key="chat", status="queued")
    right = states()
    assert "disagree: 0" in run("--check")
    sql("DELETE FROM streaming_feedrun")
    assert "rebuilt: 1" in run() and states() == right
    append(3, "lo")
    assert json.loads(states()[0][1])[3]["parts"][0]["text"] == "Hello"


def test_reset_cursors_expires_every_cursor_that_a_lost_future_handed_out(connector):
    *_, erased = converse(connector, 4)
    Conversation.objects.filter(pk=erased).delete()
    right, before, watermark = states(), heads(), Watermark.objects.get().sequence
    run("--reset-cursors", "--batch-size=1")
    assert set(Feed.objects.values_list()) == {
        (id, head + 2**32, head + 2**32) for id, head in before.items()
    }
    assert Watermark.objects.get().sequence == watermark + 2**32
    assert states() == right and not Event.objects.exists()


def test_a_batch_is_bounded_by_messages_and_a_long_conversation_comes_alone(connector):
    converse(connector, 6)
    for _ in range(10):
        make_run(connector, key="long")
    batches = list(backfill.batches(10))
    assert sum(batch.messages for batch in batches) == 38
    assert {(len(batch.conversation_ids), batch.messages) for batch in batches} <= {(1, 3), (2, 6), (1, 20)}
    with pytest.raises(CommandError, match="--batch-size"):
        run("--batch-size=0")


def test_a_batch_reads_its_own_rows_and_not_whole_tables_with_or_without_statistics(connector):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(
            SEED,
            {
                "lengths": [4] * 500,
                "connector": connector.id,
                "agent": connector.agent_id,
            },
        )
    rows_read = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
    batch = next(backfill.batches(50))
    run()
    for _ in range(2):
        sql("DELETE FROM streaming_feedrun WHERE conversation_id = ANY (%s)", batch.conversation_ids)
        with transaction.atomic():
            [(before,)] = sql(rows_read)
            assert backfill.repair(batch.conversation_ids) == 10
            assert sql(rows_read)[0][0] - before < 20 * batch.messages
        sql("ANALYZE")


@pytest.fixture
def before_feeds(database):
    """The first release's conversations, without the tables and triggers of their feeds. Yields the right states."""
    with scratch_database(database, migrated=False) as url:
        postgres_tool("pg_restore", f"--dbname={url}", RELEASES[0] / "database.dump")
        # A draft lived in its feed alone.
        sql("DELETE FROM streaming_feedmessage WHERE document ? 'attemptId'")
        right = texts()
        call_command("migrate", "streaming", "zero", verbosity=0)
        yield url, right


def texts():
    return sql(
        "SELECT conversation_id, message_id, document #>> '{parts,0,text}' FROM streaming_feedmessage ORDER BY 1, 2"
    )


def kill_while_it_waits(command, database, url, log):
    """Returns the heads of the feeds that it had made."""
    first, held, *rest = (id for (id,) in sql("SELECT id FROM conversations_conversation ORDER BY id"))
    locking = "SELECT id FROM conversations_conversation WHERE id = ANY (%s) FOR NO KEY UPDATE NOWAIT"
    with psycopg.connect(url) as slow_writer:
        slow_writer.execute(locking, [[held]])
        child = Forked(command, env={**database.env, "DATABASE_URL": url}, log=log)
        try:
            eventually(is_waiting_for_a_lock)
            assert len(sql(locking, [first, *rest])) == 1 + len(rest)
        finally:
            child.kill()
            child.wait()
        kept = heads()
    assert kept.keys() == {first, *rest}
    return kept


def test_a_backfill_holds_nothing_while_it_waits_and_resumes_after_kill_9(database, url, connector, tmp_path):
    converse(connector, 4)
    right = states()
    sql("TRUNCATE streaming_feed, streaming_feedmessage, streaming_feedrun, streaming_event")
    kept = kill_while_it_waits(["backfill_streams"], database, url, tmp_path / "log")
    run()
    assert states() == right and heads().items() > kept.items()
    assert "disagree: 0" in run("--check")


def test_the_migration_holds_nothing_while_it_waits_and_resumes_after_kill_9(
    database, before_feeds, tmp_path
):
    url, right = before_feeds
    kept = kill_while_it_waits(["migrate", "streaming", "0003"], database, url, tmp_path / "log")
    call_command("migrate", "streaming", "0003", verbosity=0)
    assert texts() == right and heads().items() > kept.items()


def test_the_migration_gives_way_to_a_long_write_and_catches_up_with_what_it_missed(
    before_feeds, monkeypatch
):
    url, right = before_feeds
    pauses = []
    with psycopg.connect(url) as long_write:
        monkeypatch.setattr(operations, "sleep", lambda seconds: pauses.append(long_write.commit()))
        long_write.execute("UPDATE conversations_message SET text = 'Edited.' WHERE kind = 'reply'")
        call_command("migrate", "streaming", "0003", verbosity=0)
    assert len(pauses) == 1
    assert texts() == [(*ids, "Edited." if ids[1].startswith("reply:") else text) for *ids, text in right]


def test_a_disabled_trigger_fails_the_deploy_check(url):
    sql("ALTER TABLE conversations_run DISABLE TRIGGER USER")
    found = checks.run_checks(tags=["database"], databases=["default"], include_deployment_checks=True)
    assert [warning.id for warning in found] == ["formation.W007"]
