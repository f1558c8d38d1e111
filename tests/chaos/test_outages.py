"""Postgres is read-only, gives up on statements, or is out of one worker's reach, while answers are being written."""

import asyncio
import re
from contextlib import contextmanager

import psycopg
import pytest
from django.contrib.auth.models import User
from django.db import DatabaseError, connection

from apps.conversations.models import Conversation
from apps.delivery.models import Delivery
from apps.native.models import Preview
from apps.runtime.models import Attempt
from formation.database import Outage, close_pool, fetch
from tests.chaos.relay import Relay
from tests.chaos.switches import configured, read_only, tables_locked
from tests.support.feed import http, text_of
from tests.support.provider import Gate, HttpError
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("state", "is_outage"),
    [
        *(("read_only_sql_transaction", True), ("disk_full", True), ("too_many_connections", True)),
        *(("cannot_connect_now", True), ("connection_failure", True), ("io_error", True)),
        *(("deadlock_detected", True), ("query_canceled", True), ("lock_not_available", True)),
        *(("transaction_timeout", True), ("serialization_failure", True)),
        *(("program_limit_exceeded", False), ("configuration_limit_exceeded", False)),
        *(("transaction_integrity_constraint_violation", False), ("unique_violation", False)),
    ],
)
def test_an_error_is_an_outage_by_its_sqlstate(database, state, is_outage):
    statement = f"DO $$ BEGIN RAISE {state}; END $$"

    async def fetched():
        try:
            await fetch(statement)
        finally:
            await close_pool()

    with pytest.raises(DatabaseError) as by_the_orm, connection.cursor() as cursor:
        cursor.execute(statement)
    with pytest.raises((Outage, psycopg.Error)) as by_fetch:
        asyncio.run(fetched())
    assert [isinstance(raised.value, Outage) for raised in (by_the_orm, by_fetch)] == [is_outage, is_outage]


@contextmanager
def hasty_worker_alone(stack, **env):
    stack.worker.stop()
    with stack.another_worker(DJANGO_SETTINGS_MODULE="tests.chaos.hasty_settings", **env) as worker:
        yield worker


def test_an_answer_finished_while_postgres_is_read_only_for_everyone_is_kept(stack, reader, provider):
    gate = Gate()
    provider.script("Before", gate, " and after")
    with hasty_worker_alone(stack) as worker, reader.lawfully() as feed:
        run_id = reader.send()
        feed.until_text("reply:q1", "Before")
        form = http.get(f"{stack.web.url}/admin/login/")
        with read_only(stack.postgres):
            gate.open()
            refused = reader.post("events", text="More?", message_id="q2")
            assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
            page = http.post(form.url, data={"username": "x", "password": "y", "csrfmiddlewaretoken": token})
            assert (page.status_code, page.headers["Retry-After"]) == (503, "1")
            eventually(lambda: "offers its runs to others" in worker.output())
        assert feed.until_finished(run_id)["status"] == "completed"
        assert worker.running and "Traceback" not in worker.output()
    assert text_of(feed.state, "reply:q1") == "Before and after"
    assert len(provider.requests) == 1


# Ten are more than a worker has connections.
@pytest.mark.parametrize(
    ("limit", "answers"), [("statement_timeout", 2), ("lock_timeout", 2), ("transaction_timeout", 10)]
)
def test_finished_answers_outlast_a_timeout_on_a_locked_ledger(stack, reader, provider, limit, answers):
    gate = Gate()
    provider.respond = lambda body: ["Before", gate, " and after"]
    readers = [reader.but(key=f"chat {number}") for number in range(answers)]
    states = [each.snapshot() for each in readers]
    runs = [each.send() for each in readers]
    eventually(lambda: len(provider.requests) == len(runs))
    with configured(stack.postgres, limit, "500ms"), tables_locked(stack.postgres, Attempt) as count_waiters:
        gate.open()
        eventually(lambda: count_waiters() > 2 * len(runs))
    for each, state, run_id in zip(readers, states, runs, strict=True):
        with each.subscribe(state) as feed:
            assert feed.until_finished(run_id)["status"] == "completed"
        assert text_of(state, "reply:q1") == "Before and after"
    assert len(provider.requests) == len(runs)


def test_a_timeout_is_an_outage_to_routes_pages_drafts_readers_and_deliveries(
    stack, reader, provider, webhook
):
    gate, rest = Gate(), Gate()
    provider.script("One", gate, " two", rest, " three")
    start = len(stack.worker.output()), len(stack.web.output())
    with reader.lawfully() as feed:
        reader.send()
        feed.until_text("reply:q1", "One")
        form = http.get(f"{stack.web.url}/admin/login/")
        token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form.text)[1]
        with (
            configured(stack.postgres, "statement_timeout", "500ms"),
            tables_locked(stack.postgres, Conversation, Delivery, User),
        ):
            gate.open()
            for refused in (
                reader.post("events", text="More?", message_id="q2"),
                http.post(form.url, data={"username": "x", "password": "y", "csrfmiddlewaretoken": token}),
            ):
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
            eventually(lambda: "subscriptions wait" in stack.web.output()[start[1] :])
            eventually(lambda: "Claiming deliveries waits" in stack.worker.output()[start[0] :])
        feed.until_text("reply:q1", "One two")
        rest.open()
        assert webhook.wait_for("reply")["text"] == "One two three"
    assert len(provider.requests) == 1
    assert "Traceback" not in stack.worker.output()[start[0] :] + stack.web.output()[start[1] :]


def test_an_outage_is_no_error_to_a_preview_or_a_listener(stack, slack, telegram, provider):
    gate = Gate()
    provider.script("One", gate, " two")
    slack.say()
    eventually(Preview.objects.filter(run__in=slack.runs, text="One").exists)
    eventually(lambda: telegram.sent("getUpdates"))
    start = len(stack.worker.output())
    warnings = ["A preview stopped, as Postgres", "Not receiving messages. Postgres"]
    stack.postgres.stop("immediate")
    eventually(lambda: all(warning in stack.worker.output()[start:] for warning in warnings))
    stack.postgres.start()
    connection.close()
    connection.close_pool()
    provider.respond = lambda body: ["One two"]
    gate.open()
    assert slack.settled() == ["One two"]
    assert '"level": "ERROR"' not in stack.worker.output()[start:]


@pytest.mark.parametrize("cut", ["closes", "hangs"])
def test_a_worker_that_is_cut_off_leaves_its_runs_to_another_and_returns(stack, reader, provider, cut):
    for _ in range(3):
        provider.script(HttpError(500, "Down"))
    provider.script("Lost", Gate())
    provider.respond = lambda body: ["Whole"]
    postgres = stack.postgres
    with Relay(postgres.port) as relay:
        relayed = postgres.url.replace(f":{postgres.port}/", f":{relay.port}/")
        with hasty_worker_alone(stack, DATABASE_URL=relayed) as worker, reader.subscribe() as feed:
            run_id = reader.send()
            feed.until_text("reply:q1", "Lost")
            with relay.cut(cut):
                stack.worker.start()
                assert feed.until_finished(run_id)["status"] == "completed"
                assert reader.ask(message_id="q2")[0]["status"] == "completed"
            stack.worker.stop()
            assert reader.ask(message_id="q3")[0]["status"] == "completed"
            assert worker.running
    # The attempt that the outage took was the fourth, and did not count.
    assert list(Attempt.objects.filter(run=run_id).values_list("status", flat=True)) == [
        *["failed"] * 3,
        *("abandoned", "succeeded"),
    ]


def test_a_background_loop_outlasts_an_error_that_is_no_outage(stack, reader, provider, webhook):
    provider.respond = lambda body: ["Done"]
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE delivery_delivery RENAME due_at TO mislaid")
        try:
            eventually(lambda: "Claiming deliveries failed" in stack.worker.output())
        finally:
            cursor.execute("ALTER TABLE delivery_delivery RENAME mislaid TO due_at")
    reader.send()
    assert webhook.wait_for("reply")["text"] == "Done"
