"""What is left once the faults are over: in Postgres, in Temporal, in the logs and in the processes."""

import time
from collections import Counter
from contextlib import suppress

from django.db import connection

from apps.conversations.models import UNFINISHED, Message, Run
from apps.delivery.models import Delivery
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.turn.retries import NOT_COUNTED
from apps.streaming.models import Draft
from tests.chaos.checks import resources_return
from tests.chaos.clients import GaveUp, wait_for
from tests.chaos.record import StoredRun, digest

SETTLING_SECONDS = 30


def usage_at_rest(cluster):
    _wait_for_rest()
    with suppress(GaveUp):
        wait_for(lambda: not any(each.slots for each in cluster.usage().values()), "", seconds=5, pause=1)
    return cluster.usage()


def _wait_for_rest():
    """The checks say what is wrong if it never comes."""
    unfinished = Run.objects.filter(status__in=UNFINISHED)
    undelivered = Delivery.objects.filter(status=Delivery.Status.PENDING)
    with suppress(GaveUp):
        wait_for(lambda: not (unfinished.exists() or undelivered.exists()), "", seconds=90, pause=0.5)


def gather(record, cluster, apps, tools):
    connection.close()
    connection.close_pool()
    _wait_for_rest()
    by_slug = {app.slug: app for app in apps}
    for chat in record.chats:
        chat.last_snapshot, _ = by_slug[chat.app].snapshot(chat.key)
        chat.shown_to_outsider, _ = by_slug[chat.app].snapshot(chat.key, actor_id="outsider")
    for run in Run.objects.select_related("question").prefetch_related("messages", "attempts"):
        record.runs.setdefault(run.question.key, []).append(_stored(run))
    record.drafts_left = Draft.objects.count()
    record.unsafe_calls = [call.arguments["query"].split()[0] for call in tools.called("refund")]
    record.webhooks = [payload for app in apps for payload in app.webhook.accepted]
    record.histories = cluster.stack.ask_temporal(_histories)
    backfill = cluster.stack.manage("backfill_streams", "--check", "--verbosity", "0")
    record.backfill_complaint = backfill.stdout + backfill.stderr if backfill.returncode else ""

    deadline = time.monotonic() + SETTLING_SECONDS
    while True:
        record.usage_after = cluster.usage()
        [(record.open_transactions,)] = cluster.query(
            "SELECT count(*) FROM pg_stat_activity WHERE state LIKE 'idle in tr%%' AND now() - xact_start > '2 s'"
        )
        if not any(resources_return(record)) or time.monotonic() > deadline:
            break
        time.sleep(1)
    record.logs = cluster.stack.logs()


def _stored(run):
    attempts = run.attempts.all()
    counted = Counter(attempt.inference for attempt in attempts if attempt.error_reason not in NOT_COUNTED)
    return StoredRun(
        id=str(run.id),
        status=run.status,
        error=run.error,
        replies=[message.text for message in run.messages.all() if message.kind == Message.Kind.REPLY],
        attempts=[digest(request_as_sent(attempt).body) for attempt in attempts],
        most_tries=max(counted.values(), default=0),
    )


async def _histories(client):
    # As bytes, because JSON would hide payloads in base64.
    return "".join(
        [
            event.SerializeToString().decode("latin-1")
            async for history in client.list_workflows().map_histories()
            for event in history.events
        ]
    )
