import pytest

from tests.clients.guides import make_project
from tests.clients.node import JS
from tests.clients.scripted import ScriptedServer


@pytest.fixture(scope="session")
def node_modules():
    assert (JS / "node_modules").is_dir(), "Run this test with scripts/test, which installs the npm packages."
    return JS / "node_modules"


@pytest.fixture
def scripted():
    with ScriptedServer() as server:
        yield server


@pytest.fixture
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project"))
