"""A migrated Postgres cluster that is built once, and copied for each test process."""

import fcntl
import hashlib
import shutil
from pathlib import Path

from django.core.management import call_command
from django.db import connection

from apps.devstack.services import Postgres
from tests.support.scratch import MIGRATED, connect_to_server, sql

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".pytest_cache" / "postgres"
# All that decides what `migrate` leaves behind. Models give the permissions and the content types.
SOURCES = [
    *(
        "apps/*/migrations/*.py",
        "apps/**/*.sql",
        "apps/*/models.py",
        "apps/*/models/*.py",
        "*/*/operations.py",
    ),
    *("formation/sql.py", "formation/settings/*.py", "requirements.txt"),
    *("apps/devstack/binaries.py", "apps/devstack/services.py", "tests/support/template.py"),
]


def migrated_postgres(folder):
    """A server of the caller's own, not yet started."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with CACHE.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        template = CACHE / _digest()
        if not template.exists():
            shutil.rmtree(CACHE)
            _build(CACHE / "unfinished")
            (CACHE / "unfinished").rename(template)
        shutil.copytree(template, folder, ignore=shutil.ignore_patterns("port", "pid"))
    return Postgres(folder, fsync=False)


def _digest():
    files = sorted(file for pattern in SOURCES for file in ROOT.glob(pattern))
    return hashlib.sha256(b"".join(bytes(file) + file.read_bytes() for file in files)).hexdigest()


def _build(folder):
    with Postgres(folder, fsync=False) as postgres:
        connect_to_server(postgres.url)
        try:
            call_command("migrate", verbosity=0)
            connect_to_server(f"{postgres.url.rpartition('/')[0]}/postgres")
            sql(f"CREATE DATABASE {MIGRATED} TEMPLATE formation STRATEGY file_copy")
        finally:
            connection.close()
            connection.close_pool()
