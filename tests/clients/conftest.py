import fcntl
import hashlib

import pytest

from tests.clients.guides import make_project
from tests.clients.node import JS, run
from tests.clients.scripted import ScriptedServer


@pytest.fixture(scope="session")
def node_modules():
    """Installs the JavaScript test tools whenever the lock file has changed."""
    stamp = JS / "node_modules" / ".installed-from"
    with (JS / "package-lock.json").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Test processes run side by side.
        digest = hashlib.file_digest(lock, "sha256").hexdigest()
        if not stamp.exists() or stamp.read_text() != digest:
            run("npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit")
            stamp.write_text(digest)
    return stamp.parent


@pytest.fixture
def scripted():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project"))
