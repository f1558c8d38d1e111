"""Time backfill_streams beside live writes, on a Postgres of its own. Linux only.

python -m benchmarks.backfill --messages 1000000
"""

import argparse
import itertools
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command
from django.db import connection, transaction

from apps.devstack.services import Postgres
from formation.cli import new_secrets

MANAGE = Path(__file__).parents[1] / "manage.py"
# How many conversations of each length make 100,000 messages.
SHAPE = {2: 5000, 20: 2500, 200: 150, 5000: 2}
WRITERS = 2
PAUSE_BETWEEN_WRITES = 0.1

# Exchanges are shuffled, so that a conversation's rows lie scattered as they do in a real table.
SEED = """
SET LOCAL session_replication_role = replica;
CREATE TEMPORARY TABLE exchange ON COMMIT DROP AS
SELECT md5(n::text)::uuid AS conversation_id, number, md5(n || '.' || number)::uuid AS run_id,
    row_number() OVER (ORDER BY md5(n || '.' || number)) AS serial,
    now() - interval '1 year' + number * interval '1 minute' AS sent
FROM unnest(%(lengths)s::integer[]) WITH ORDINALITY AS shape (length, n), generate_series(1, length / 2) number;

INSERT INTO conversations_conversation (id, connector_id, key, audience, actor_id, scope, revoked, last_position)
SELECT md5(n::text)::uuid, %(connector)s, n, 'private', 'reader', 'direct', false, length / 2
FROM unnest(%(lengths)s::integer[]) WITH ORDINALITY AS shape (length, n);
INSERT INTO conversations_message
    (id, conversation_id, position, role, kind, key, run_id, belongs_to, actor_id, actor_name, text, format, created_at)
SELECT 2 * serial + reply, conversation_id, number, (ARRAY['user', 'agent'])[reply + 1],
    (ARRAY['message', 'reply'])[reply + 1], 'q' || number, CASE reply WHEN 1 THEN run_id END, 'reader', 'reader',
    'Reader', repeat(run_id::text, 3 + 19 * reply), 'plain', sent + reply * interval '1 second'
FROM exchange, generate_series(0, 1) reply;
INSERT INTO conversations_run (id, conversation_id, agent_id, question_id, number, status, error)
SELECT run_id, conversation_id, %(agent)s, 2 * serial, number, 'completed', '' FROM exchange;
SELECT setval('conversations_message_id_seq', max(id)) FROM conversations_message;
"""


def sql(statement: str, parameters: Any = None) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def seed(lengths: list[int], *, statistics: bool) -> Any:
    """Conversations that have no feed."""
    from apps.agents.models import Agent, LanguageModel

    call_command("migrate", verbosity=0)
    model = LanguageModel.objects.create(name="unused", base_url="http://127.0.0.1:9", model="unused")
    connector = Agent.objects.create(slug="a", name="Agent", model=model).connectors.create(name="App")
    if not statistics:
        sql("ALTER SYSTEM SET autovacuum = off")
        sql("SELECT pg_reload_conf()")
    with transaction.atomic():
        ids = {"connector": connector.id, "agent": connector.agent_id}
        sql(SEED, {"lengths": lengths, **ids})
    if statistics:
        sql("VACUUM ANALYZE")
    sql("CHECKPOINT")
    return connector


@contextmanager
def live_writes(connector: Any, lengths: list[int]) -> Iterator[list[float]]:
    """Send and answer messages, the longer a conversation the likelier. Yields each transaction's seconds."""
    from apps.conversations.actions import add_run_message
    from apps.conversations.intake import Incoming, accept_message
    from apps.conversations.locking import locked
    from apps.conversations.models import Run

    seconds: list[float] = []
    done = threading.Event()
    weights = list(itertools.accumulate(lengths))

    @contextmanager
    def timed() -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds.append(time.monotonic() - started)

    def write() -> None:
        while not done.wait(PAUSE_BETWEEN_WRITES):
            [key] = random.choices(range(1, len(lengths) + 1), cum_weights=weights)
            name = str(uuid.uuid4())
            incoming = Incoming(conversation_key=str(key), message_id=name, actor_id="reader", text="Hello?")
            with timed():
                sent = accept_message(
                    agent_id=connector.agent_id, connector_id=connector.id, incoming=incoming
                )
            run = Run.objects.get(pk=sent.run_id)
            with timed(), locked(run.conversation_id):
                add_run_message(run, kind="reply", key=name, text="Hello.", format="markdown")
                Run.objects.filter(pk=run.pk).update(status="completed")
        connection.close()

    with ThreadPoolExecutor(WRITERS) as threads:
        writers = [threads.submit(write) for _ in range(WRITERS)]
        try:
            yield seconds
        finally:
            done.set()
        for writer in writers:
            writer.result()


def manage(
    arguments: list[str], kill_when: Callable[[], bool] | None
) -> tuple[float, float, float, float, float]:
    """Wall seconds, then CPU seconds and peak private MB for the command and for its Postgres backend."""
    started = time.monotonic()
    name = f"benchmark-{started}"
    command = [sys.executable, str(MANAGE), *arguments, "--verbosity=0"]
    child = subprocess.Popen(command, env={**os.environ, "PGAPPNAME": name}, stdout=subprocess.DEVNULL)
    own: dict[int, tuple[float, float]] = {}
    backends: dict[int, tuple[float, float]] = {}
    while child.poll() is None:
        sample(child.pid, own)
        for [pid] in sql("SELECT pid FROM pg_stat_activity WHERE application_name = %s", [name]):
            sample(pid, backends)
        if kill_when and kill_when():
            child.kill()
        with suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
    if child.returncode != (-9 if kill_when else 0):
        sys.exit(f"{' '.join(arguments)} exited with {child.returncode}.")
    return time.monotonic() - started, *own[child.pid], *max(backends.values())


def sample(pid: int, usage: dict[int, tuple[float, float]]) -> None:
    with suppress(OSError):
        times = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        resident, shared = map(int, Path(f"/proc/{pid}/statm").read_text().split()[1:3])
        megabytes = (resident - shared) * os.sysconf("SC_PAGE_SIZE") / 1e6
        cpu = sum(map(int, times)) / os.sysconf("SC_CLK_TCK")
        usage[pid] = cpu, max(megabytes, usage.get(pid, (0, 0))[1])


def latencies(writes: list[float]) -> str:
    p99, slowest = sorted(writes)[len(writes) * 99 // 100], max(writes)
    return f"| {len(writes):,} | {p99 * 1000:,.0f} | {slowest * 1000:,.0f} | {os.getloadavg()[0]:.1f} |"


def benchmark(lengths: list[int], *, statistics: bool) -> None:
    connector = seed(lengths, statistics=statistics)
    print(f"{sum(lengths):,} messages in {len(lengths):,} conversations, the longest of {max(lengths):,}.\n")
    print(
        "| Step | Wall s | Messages/s | CPU s, Python + Postgres | Peak MB, Python + Postgres "
        "| Live writes | p99 ms | Slowest ms | Load |\n|---|---|---|---|---|---|---|---|---|"
    )

    def step(title: str, *arguments: str, kill_when: Callable[[], bool] | None = None) -> None:
        with live_writes(connector, lengths) as writes:
            wall, cpu, memory, backend_cpu, backend_memory = manage(list(arguments), kill_when)
        rate = "" if kill_when else f"{sum(lengths) / wall:,.0f}"
        usage = f"{cpu:.1f} + {backend_cpu:.1f} | {memory:.0f} + {backend_memory:.0f}"
        print(f"| {title} | {wall:.1f} | {rate} | {usage} {latencies(writes)}", flush=True)

    def forget_feeds() -> None:
        sql("TRUNCATE streaming_feed, streaming_feedmessage, streaming_feedrun, streaming_event")

    def half_done() -> bool:
        middle = (
            "SELECT count(*) FROM (SELECT FROM streaming_feed WHERE conversation_id > %s LIMIT 2000) later"
        )
        return sql(middle, [uuid.UUID(int=2**127)])[0][0] >= min(2000, len(lengths) // 20)

    step("`backfill_streams`", "backfill_streams")
    with live_writes(connector, lengths) as writes:
        time.sleep(5)
    print(f"| The writers alone | | | | {latencies(writes)}")
    forget_feeds()
    step("The same, `kill -9` halfway", "backfill_streams", kill_when=half_done)
    step("Started again", "backfill_streams")
    step("`--check`, clean", "backfill_streams", "--check")
    step("`--reset-cursors`", "backfill_streams", "--reset-cursors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--longest", type=int, default=0, help="Add one conversation of this many messages.")
    parser.add_argument(
        "--no-statistics", action="store_true", help="Never analyze, as just after a restore."
    )
    options = parser.parse_args()
    lengths = [length for length, count in SHAPE.items() for _ in range(count * options.messages // 100_000)]
    lengths += [options.longest] if options.longest else []
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres:
        os.environ.update(
            new_secrets(), DATABASE_URL=postgres.url, DJANGO_SETTINGS_MODULE="formation.settings"
        )
        django.setup()
        benchmark(lengths, statistics=not options.no_statistics)


if __name__ == "__main__":
    main()
