import os
import signal
import subprocess
import sys
from pathlib import Path

import psycopg
import pytest
from temporalio.client import Client

from apps.devstack.services import Postgres, Temporal, is_listening
from tests.devstack.running import ROOT
from tests.support.waiting import eventually

OWNER = """
import sys, pathlib
from apps.devstack.services import Postgres
postgres = Postgres(pathlib.Path(sys.argv[1]))
postgres.start()
print(postgres.port, postgres.child._watchdog.pid, flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module")
def cluster_dir(tmp_path_factory):
    closed_to_others = tmp_path_factory.mktemp("home")
    closed_to_others.chmod(0o700)
    return closed_to_others / "a folder with spaces"


def test_postgres_keeps_its_commits_and_its_url_through_a_crash(cluster_dir):
    with Postgres(cluster_dir) as postgres:
        with psycopg.connect(postgres.url) as connection:
            connection.execute("CREATE TABLE kept AS SELECT upper('é') AS letter")
        postgres.stop("immediate")
        assert not is_listening(postgres.port)
        postgres.start()
        with psycopg.connect(postgres.url) as connection:
            row = connection.execute("SELECT letter, current_setting('fsync') FROM kept").fetchone()
        assert row == ("É", "on")
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(postgres.url, password="wrong")
    assert Postgres(cluster_dir).url == postgres.url
    assert cluster_dir.parent.stat().st_mode & 0o777 == 0o700


def start_owner(cluster_dir: Path):
    command = [sys.executable, "-c", OWNER, cluster_dir]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_a_service_stops_when_its_owner_is_killed(cluster_dir):
    with start_owner(cluster_dir) as owner:
        port, _ = map(int, owner.stdout.readline().split())
        assert is_listening(port)
        owner.kill()
    eventually(lambda: not is_listening(port))


def test_the_next_start_ends_a_service_that_was_left_running(cluster_dir):
    with start_owner(cluster_dir) as owner:
        port, watchdog = map(int, owner.stdout.readline().split())
        os.kill(watchdog, signal.SIGKILL)
        owner.kill()
    assert is_listening(port)
    with Postgres(cluster_dir) as postgres:
        assert is_listening(postgres.port)
        assert not is_listening(port)


async def test_temporal_keeps_its_workflows_and_its_address_through_a_restart(tmp_path):
    with Temporal(tmp_path) as temporal:
        client = await Client.connect(temporal.address)
        await client.start_workflow("Anything", id="kept", task_queue="unserved")
        temporal.stop()
        temporal.start()
        client = await Client.connect(temporal.address)
        assert (await client.get_workflow_handle("kept").describe()).status.name == "RUNNING"
