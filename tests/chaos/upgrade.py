"""A deploy from release 0.1.0 under load, by the steps in docs/deployment.md."""

import subprocess
import sys
import time
from pathlib import Path

import psycopg

from apps.devstack.errors import DevstackError
from tests.support.forking import Forked

FIRST_RELEASE = "c50a61d"


class FirstRelease:
    """Its code, taken from git. It runs with this release's libraries."""

    def __init__(self, folder):
        self._folder = folder
        folder.mkdir()
        archive = subprocess.run(
            ["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parents[2], capture_output=True
        )
        if archive.returncode:
            raise DevstackError(f"--upgrade needs a clone with commit {FIRST_RELEASE}: git fetch --unshallow")
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)

    def spawn(self, arguments, *, env, log):
        with log.open("ab") as output:
            command = [sys.executable, "manage.py", *arguments]
            return subprocess.Popen(command, cwd=self._folder, env=env, stdout=output, stderr=output)

    def replace_schema(self, stack):
        with psycopg.connect(stack.postgres.url, dbname="postgres", autocommit=True) as connection:
            connection.execute("DROP DATABASE formation WITH (FORCE)")
            connection.execute("CREATE DATABASE formation")
        log = stack.folder / "migrate.log"
        if self.spawn(["migrate"], env=stack.env, log=log).wait():
            raise DevstackError(f"Release 0.1.0 could not migrate. See {log}.")


def upgrade(campaign, fault, random):
    cluster = campaign.cluster
    campaign.let_everyone_speak()
    fault.struck_at = time.monotonic()
    migration = cluster.stack.manage("migrate")
    if migration.returncode:
        raise DevstackError(f"The migration failed:\n{migration.stdout}{migration.stderr}")
    campaign.let_everyone_speak()
    for process in random.sample(cluster.processes, len(cluster.processes)):
        process.spawn = Forked
        cluster.restart([process])
        campaign.let_everyone_speak()
    campaign.let_turns_finish()
