"""What is left once the faults are over: in Postgres, in Temporal, in the logs and in the processes."""

import asyncio
import hashlib
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from django.db import connection

from apps.conversations.models import UNFINISHED, Attachment, Message, Run
from apps.delivery.models import Delivery
from apps.runtime.models import Attempt, ToolCall
from apps.runtime.prompt.recipe import Recipe, request_as_sent
from apps.runtime.turn.retries import NOT_COUNTED
from apps.streaming.models import Draft
from apps.tools.links import IDLE_SECONDS
from tests.chaos.cast import ROLES
from tests.chaos.checks import resources_return
from tests.chaos.clients import GaveUp, wait_for
from tests.chaos.record import FILE_FORMS, StoredRun, digest

# A worker keeps a task for each person's connection to a tool server, until that has been idle for long enough.
SETTLING_SECONDS = IDLE_SECONDS + 10
# Each is done in random order, and for no longer than this. The figures say how far it got.
REBUILDING_SECONDS = 40
HISTORY_SECONDS = 90


@contextmanager
def without_listeners(cluster):
    """Either worker may poll Telegram for a bot, and would seem to leak the tasks that it took over."""
    statement = "UPDATE connectors_connector SET removed_at = {} WHERE kind = 'telegram' RETURNING id"
    cluster.query(statement.format("now()"))
    yield
    cluster.query(statement.format("NULL"))


def usage_at_rest(cluster):
    _wait_for_rest()
    with suppress(GaveUp):
        wait_for(lambda: not any(each.slots for each in cluster.usage().values()), "", seconds=5, pause=0.3)
    return cluster.usage()


def _wait_for_rest():
    """The checks say what is wrong if it never comes."""
    unfinished = Run.objects.filter(status__in=UNFINISHED)
    undelivered = Delivery.objects.filter(status=Delivery.Status.PENDING)
    with suppress(GaveUp):
        wait_for(lambda: not (unfinished.exists() or undelivered.exists()), "", seconds=90, pause=0.5)


def gather(record, cluster, apps, people, tools, own_tools):
    connection.close()
    connection.close_pool()
    cluster.mend()
    _wait_for_rest()
    for person in people:
        person.complete_the_record()
    record.drafts_left = Draft.objects.count()
    record.unsafe_calls = [
        _turn_of(call) for server in (tools, own_tools) for call in server.called("refund")
    ]
    record.acted_as = [
        (_turn_of(call), own_tools.subjects[call.headers["authorization"]]) for call in own_tools.calls
    ]
    record.webhooks = [payload for app in apps for payload in app.webhook.accepted]
    by_slug = {app.slug: app for app in apps}
    with without_listeners(cluster), ThreadPoolExecutor(4) as threads:
        work = [
            threads.submit(cluster.stack.ask_temporal, lambda client: read_histories(record, client)),
            threads.submit(_check_feeds, record, cluster),
            *(threads.submit(_read_back, chat, by_slug[chat.app]) for chat in record.chats),
        ]
        _read_runs(record)
        _read_messages(record)
        record.tables_with_files = [table for table in _other_tables() if _holds_a_file(table, cluster)]
        record.surprises += [repr(error) for each in work if (error := each.exception())]
        _measure_usage(record, cluster)
    record.exits, record.logs = cluster.exits, cluster.stack.logs()


def _turn_of(call):
    return call.arguments["query"].split()[0]


def _read_messages(record):
    chats = {chat.key: chat for chat in record.chats}
    incoming = Message.objects.filter(kind=Message.Kind.INCOMING, removed=False).order_by("position")
    for key, *message in incoming.values_list("conversation__key", "key", "text"):
        if key in chats:
            chats[key].stored.append(tuple(message))
    summaries = Attempt.objects.filter(purpose=Attempt.Purpose.SUMMARY)
    for key in summaries.values_list("run__conversation__key", flat=True):
        chats[key].summary_attempts += 1


def _read_back(chat, app):
    chat.last_snapshot, _ = app.snapshot(chat.key, actor_id=chat.actor)
    chat.shown_to_outsider, _ = app.snapshot(chat.key, actor_id="outsider")
    for turn, upload in chat.uploads.items():
        if not chat.fate and turn in chat.kept:
            fields = {"operation": "read_attachment", "attachment_id": upload.id}
            content = app.ask("attachments/read", chat.key, tolerated=[404], **fields).body
            upload.read_back = hashlib.sha256(content).hexdigest()


def _check_feeds(record, cluster):
    backfill = cluster.stack.manage("backfill_streams", "--check", "--verbosity", "0")
    record.backfill_complaint = backfill.stdout + backfill.stderr if backfill.returncode else ""


def _other_tables():
    return [table for table in connection.introspection.table_names() if table != Attachment._meta.db_table]


def _holds_a_file(table, cluster):
    patterns = [f"%{form}%" for form in FILE_FORMS]
    return cluster.query(f'SELECT FROM "{table}" t WHERE t::text LIKE ANY (%s) LIMIT 1', patterns)


def _read_runs(record):
    runs = Run.objects.select_related("question").prefetch_related("messages", "attempts", "tool_calls")
    deadline = time.monotonic() + REBUILDING_SECONDS
    # An edit may discard the summary that an earlier turn was shown.
    changed = {
        turn for chat in record.chats if chat.removed and ROLES[chat.app].summarizes for turn in chat.kept
    }
    for run in runs.order_by("?").iterator(200):
        rebuilt = time.monotonic() < deadline and run.question.text not in changed
        record.runs.setdefault(run.question.text, []).append(_stored(run, rebuilt))


def _stored(run, rebuilt):
    attempts = [attempt for attempt in run.attempts.all() if attempt.purpose != Attempt.Purpose.SUMMARY]
    counted = Counter(attempt.inference for attempt in attempts if attempt.error_reason not in NOT_COUNTED)
    return StoredRun(
        id=str(run.id),
        status=run.status,
        error=run.error,
        # One with an attempt is the draft that a run left behind.
        replies=[
            each.text
            for each in run.messages.all()
            if each.kind == Message.Kind.REPLY and not each.attempt_id
        ],
        attempts=[_digest_of(attempt, rebuilt) for attempt in attempts],
        rebuilt=rebuilt,
        most_tries=max(counted.values(), default=0),
        lost_a_call=any(call.status == ToolCall.Status.UNKNOWN for call in run.tool_calls.all()),
    )


def _digest_of(attempt, rebuilt):
    if not rebuilt and (recipe := Recipe.of(attempt)):
        return recipe.checksum
    return digest(request_as_sent(attempt).body)


async def read_histories(record, client, seconds=HISTORY_SECONDS):
    workflows = [(each.id, each.run_id) async for each in client.list_workflows()]
    random.shuffle(workflows)
    record.workflow_count += len(workflows)
    deadline = time.monotonic() + seconds

    async def read():
        while workflows and time.monotonic() < deadline:
            name, run_id = workflows.pop()
            history = await client.get_workflow_handle(name, run_id=run_id).fetch_history()
            # As bytes, because JSON would hide payloads in base64.
            record.histories.append(
                b"".join(each.SerializeToString() for each in history.events).decode("latin-1")
            )

    await asyncio.gather(*(read() for _ in range(8)))


def _measure_usage(record, cluster):
    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        record.usage_after = cluster.usage()
        [(record.open_transactions,)] = cluster.query(
            "SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in tr%%' AND now() - xact_start > '2 s'"
        )
        if not any(resources_return(record)) or time.monotonic() > deadline:
            break
        time.sleep(0.5)
