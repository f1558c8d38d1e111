"""Listing, renaming, erasing and rating, by signed requests."""

import pytest
from django.db import transaction

from apps.connectors.actions import remove_connector
from apps.conversations.models import Conversation, Message
from tests.support.api import Operator, code_of, conform, documented_body
from tests.support.cast import make_agent, make_connector, update
from tests.support.feed import message_in, text_of
from tests.support.ledger import make_run
from tests.support.provider import Gate
from tests.support.scratch import scratch_database, sql


@pytest.fixture(autouse=True)
def allowed(connector):
    update(connector, capabilities=["history"], commands_enabled=True)


def ask_for(reader, verb, **fields):
    operation = "list_conversations" if verb == "list" else f"{verb}_conversation"
    response = reader.post(f"conversations/{verb}", operation=operation, **fields)
    conform(response.json(), documented_body("POST", response.url.path, response.status_code))
    return response


def listed(reader, field="conversation_key", **fields):
    return [row[field] for row in ask_for(reader, "list", **fields).json()["conversations"]]


def test_an_operator_grants_each_capability_and_a_refusal_names_it(reader, agent, connector):
    operator, path = Operator(agent), f"/api/agents/{agent.slug}/connectors"
    assert operator.ok("POST", path, {"kind": "generic", "name": "New"})["connector"]["capabilities"] == []
    saved = operator.ok("PATCH", f"{path}/{connector.id}", {"capabilities": ["attachments", "attachments"]})
    assert saved["connector"]["capabilities"] == ["attachments"]
    assert "capabilities" in operator.invalid("PATCH", f"{path}/{connector.id}", {"capabilities": ["fly"]})
    telegram = make_connector(agent, kind="telegram")
    assert "history" in operator.invalid("PATCH", f"{path}/{telegram.id}", {"capabilities": ["history"]})
    remove_connector(telegram)
    for capability, response in [
        ("history", ask_for(reader, "list")),
        ("history", ask_for(reader, "rename", title="x")),
        ("history", ask_for(reader, "erase")),
        ("rewrite", reader.post("events", message_id="q2", text="Hi", replaces="q1")),
        ("confirm", reader.respond("x", True)),
    ]:
        assert code_of(response) == (403, "capability_disabled")
        assert capability in response.json()["error"]["message"]


def test_the_list_pages_through_what_the_actor_may_read_by_latest_activity(reader, agent, connector):
    for key in ["a:1", "a:2", "a%3", "b:1", "a:\U0010ffff!", "a:revoked", "a:1"]:
        make_run(connector, key=key)
    make_run(connector, key="a:theirs", actor="other")
    make_run(make_connector(agent), key="a:elsewhere")
    connector.conversations.filter(key="a:revoked").update(revoked=True)
    everything = ["a:1", "a:\U0010ffff!", "b:1", "a%3", "a:2"]
    assert listed(reader) == everything
    assert listed(reader, key_prefix="a:") == ["a:1", "a:\U0010ffff!", "a:2"]
    assert listed(reader, key_prefix="a%") == ["a%3"]

    connector.conversations.update(updated_at="2026-01-01T00:00:00.000001Z")
    seen, cursor = [], None
    for _ in range(3):
        page = ask_for(reader, "list", limit=2, cursor=cursor).json()
        seen += [row["conversation_key"] for row in page["conversations"]]
        cursor = page["next"]
    assert (sorted(seen), cursor) == (sorted(everything), None)
    for bad in ({"limit": 201}, {"limit": 0}, {"cursor": "x"}, {"cursor": "9" * 30 + "-" + "0" * 32}):
        assert code_of(ask_for(reader, "list", **bad)) == (400, "invalid_request")


def test_a_title_is_the_start_of_the_first_message_until_it_is_renamed(reader, connector):
    first, _ = make_run(connector, key=reader.key), make_run(connector, key=reader.key)
    update(first.question, text="\n Where is\n\tmy order? " + "x" * 5000)
    automatic = ("Where is my order? " + "x" * 80)[:80]
    assert listed(reader, "title") == [automatic]
    assert ask_for(reader, "rename", title=" Order 7 ").status_code == 200
    assert listed(reader, "title") == ["Order 7"]
    assert code_of(ask_for(reader, "rename", title="x" * 201)) == (400, "invalid_request")
    ask_for(reader, "rename", title="")
    assert listed(reader, "title") == [automatic]


def test_only_its_reader_renames_rates_or_erases_a_conversation(reader, connector):
    reply = f"reply:{make_run(connector, key=reader.key).question.key}"
    hidden = reader.but(key="hidden")
    update(make_run(connector, key="hidden").conversation, revoked=True)
    for who in (reader.but(actor="other"), hidden):
        for response in (ask_for(who, "rename", title="x"), ask_for(who, "erase"), who.rate(reply, "up")):
            assert code_of(response) == (403, "feed_unavailable")
    assert [ask_for(reader, "erase").status_code for _ in range(2)] == [200, 200]
    assert list(connector.conversations.values_list("key", flat=True)) == ["hidden"]


def test_a_rating_reaches_the_feed_and_its_comment_only_operators(reader, agent, connector):
    run, _ = make_run(connector, key=reader.key), make_run(connector, key=reader.key)
    reply = f"reply:{run.question.key}"
    operator, runs = Operator(agent), f"/api/agents/{agent.slug}/runs"
    with reader.lawfully() as feed:
        assert reader.rate(reply, "down", comment="Wrong order").status_code == 200
        reader.rate(reply, "down")
    assert message_in(feed.state, reply)["rating"] == "down"
    assert len(feed.events) == 1 and "Wrong" not in str(feed.state)
    [shown] = operator.ok("GET", f"{runs}?rating=down")["results"]
    assert (shown["id"], shown["rating"], shown["rating_comment"]) == (str(run.id), "down", "Wrong order")
    assert len(operator.ok("GET", runs)["results"]) == 2

    with reader.lawfully() as feed:
        reader.rate(reply, None)
    assert "rating" not in message_in(feed.state, reply)
    assert not Message.objects.filter(run=run).exclude(rating_comment="").exists()
    for wrong in (f"message:{run.question.key}", run.question.key, "reply:none"):
        assert code_of(reader.rate(wrong, "up")) == (404, "not_found")
    assert code_of(reader.rate(reply, "great")) == (400, "invalid_request")


def test_an_answer_can_be_rated_once_it_is_stopped(reader, provider):
    provider.script("So far", Gate())
    with reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "So far")
        assert code_of(reader.rate("reply:q1", "down")) == (404, "not_found")
        reader.cancel(run_id)
        assert reader.rate("reply:q1", "down").status_code == 200
    stopped = message_in(feed.state, "reply:q1")
    assert (stopped["status"], stopped["rating"], text_of(feed.state, "reply:q1")) == (
        "failed",
        "down",
        "So far",
    )


def test_a_page_reads_no_more_rows_out_of_ten_thousand_than_out_of_fifty(database, connector):
    def add(prefix, actors):
        sql(
            "INSERT INTO conversations_conversation (id, connector_id, key, audience, actor_id, scope, revoked) "
            "SELECT gen_random_uuid(), %s, %s || gen_random_uuid(), 'private', actor, 'direct', false "
            "FROM unnest(%s::text[]) actor",
            *(connector.id, prefix, actors),
        )

    def cost(actor, prefix):
        """Rows fetched from the table, and pages touched anywhere."""
        fetched = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s"
        page = "SELECT * FROM conversations_list(%s, %s, %s, NULL, NULL, 50)", connector.id, actor, prefix
        assert len(sql(*page)) == 50
        [(before,)] = sql(fetched, Conversation._meta.db_table)
        [([explained],)] = sql(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {page[0]}", *page[1:])
        [(after,)] = sql(fetched, Conversation._meta.db_table)
        return after - before, explained["Plan"]["Shared Hit Blocks"] + explained["Plan"][
            "Shared Read Blocks"
        ]

    with transaction.atomic():
        # Their feeds play no part in a list.
        sql("SET LOCAL session_replication_role = replica")
        add("old:", ["many"] * 50)
        # Interleaved, or the fifty would share a page that Postgres counts once.
        add("new:", (["few"] + ["many"] * 199) * 50)
        rows, pages = cost("few", "")
        for prefix in ("", "new:", "old:"):
            more_rows, more_pages = cost("many", prefix)
            # "old:" is the worst case: the index steps over every newer entry.
            assert more_rows == rows and more_pages <= pages * (1.5 if prefix == "old:" else 1.1)
        transaction.set_rollback(True)


def test_a_plan_made_on_an_empty_table_finds_a_conversation_without_reading_the_others(database, provider):
    """A connection keeps such a plan until the table is analysed, and the list's index starts like the key's."""
    fetched = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = %s"
    with scratch_database(database), transaction.atomic():
        connector = make_connector(make_agent(provider))

        def rows_read(call):
            [(before,)] = sql(fetched, Conversation._meta.db_table)
            sql(f"SELECT {call}", f"{connector.id}\t{connector.secret_version}\t1\treader\t0")
            return sql(fetched, Conversation._meta.db_table)[0][0] - before

        calls = ["feed_pages(%s)", "feeds_stirred(%s, true)", "feeds_stirred(%s, false)"]
        assert [rows_read(call) for call in calls] == [0, 0, 0]
        sql(
            "INSERT INTO conversations_conversation (id, connector_id, key, audience, actor_id, scope, revoked) "
            "SELECT gen_random_uuid(), %s, key, 'private', 'reader', 'direct', false FROM generate_series(1, 200) key",
            connector.id,
        )
        assert max(map(rows_read, calls)) <= 2
