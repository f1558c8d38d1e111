import os
import shutil

import pytest

from tests.clients.guides import begin, guide_site, make_project, settings_for
from tests.clients.node import JS
from tests.clients.peers import Peers
from tests.clients.scripted import ScriptedServer
from tests.support.cast import update


@pytest.fixture(scope="session")
def node_modules():
    assert (JS / "node_modules").is_dir(), "Run this test with scripts/test, which installs the npm packages."
    return JS / "node_modules"


@pytest.fixture
def scripted():
    with ScriptedServer() as server:
        yield server


@pytest.fixture(scope="session")
def new_project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def project(new_project, tmp_path):
    return shutil.copytree(new_project, tmp_path / "project", symlinks=True)


@pytest.fixture
def web(stack):
    return stack.web


@pytest.fixture(scope="session")
def running_peers(new_project, node_modules, tmp_path_factory):
    """The guides' site and pages take seconds to start, so the tests take turns with them."""
    project = shutil.copytree(new_project, tmp_path_factory.mktemp("peers") / "project", symlinks=True)
    env = os.environ | dict.fromkeys(["FORMATION_INSTALL_ID", "FORMATION_SECRET"], "unset")
    env["FORMATION_URL"] = "http://127.0.0.1"
    log = project / "site.log"
    with guide_site(project, env, log) as url, Peers(project, env | {"DJANGO_URL": url}, log) as peers:
        yield peers


@pytest.fixture
def peers(running_peers, web, connector):
    site_url = running_peers.env["DJANGO_URL"]
    update(connector, commands_enabled=True, webhook_url=f"{site_url}/webhook")
    running_peers.begin(settings_for(web.url, connector) | begin(site_url, web.url, connector))
    yield running_peers
    running_peers.end()
    assert "Traceback" not in running_peers.logged()
