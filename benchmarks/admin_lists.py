"""Time the upgrade of a large history from 0.2.0, and then the admin's lists and overview, on a Postgres of its own.

Linux only:

python -m benchmarks.admin_lists --messages 1000000
"""

import argparse
import os
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import django
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.devstack.services import Postgres
from benchmarks.history import seed, upgrade
from formation.cli import new_secrets

REPEATS = 3

PAGES = {
    "Overview": "",
    "Its charts, 7 days": "charts/",
    "Its charts, 30 days": "charts/?days=30",
    "Agents": "agents/agent/",
    "Conversations": "conversations/conversation/",
    "Conversations, by key": "conversations/conversation/?q=chat-512",
    "Runs": "conversations/run/",
    "Runs, page 15": "conversations/run/?p=15",
    "Runs, failed": "conversations/run/?status=failed",
    "Runs, with a status that none has": "conversations/run/?status=cancelled",
    "Runs, from a figure": f"conversations/run/?from={date.today() - timedelta(days=1)}",
    "Runs, by actor": "conversations/run/?q=reader-170",
    "Deliveries": "delivery/delivery/",
    "Deliveries, failed (none)": "delivery/delivery/?status=failed",
    "Playground": "playground/",
}


def measure() -> None:
    from django.contrib.auth.models import User

    clients = {user: Client(headers={"Host": "localhost"}) for user in User.objects.order_by("pk")}
    for user, client in clients.items():
        client.force_login(user)
    with connection.cursor() as cursor:
        # One backend then does all of Postgres's work, so its CPU time is the whole.
        cursor.execute("SET max_parallel_workers_per_gather = 0")
    print(f"Median of {REPEATS}, in ms: elapsed / CPU time of Python and Postgres (queries)")
    print(" " * 36, *(f"{user.username:>20}" for user in clients))
    for name, path in PAGES.items():
        print(
            f"{name:36}",
            *(f"{_time(client, f'/admin/{path}'):>20}" for client in clients.values()),
            flush=True,
        )


def _clocks() -> tuple[float, float]:
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return time.perf_counter(), time.process_time() + int(backend.read_text().split()[0]) / 1e9


def _time(client: Client, url: str) -> str:
    timings = []
    for _ in range(REPEATS):
        before = _clocks()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(url).status_code
        timings.append([1000 * (end - start) for start, end in zip(before, _clocks(), strict=True)])
    elapsed, cpu = map(statistics.median, zip(*timings, strict=True))
    return f"{elapsed:.0f} / {cpu:.0f} ({len(queries)})" if status == 200 else f"HTTP {status}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=90, help="The span of the history.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres:
        os.environ.update(
            new_secrets(), DATABASE_URL=postgres.url, DJANGO_SETTINGS_MODULE="formation.settings"
        )
        django.setup()
        seed(options.messages, options.days)
        upgrade()
        measure()
        connection.close_pool()


if __name__ == "__main__":
    main()
