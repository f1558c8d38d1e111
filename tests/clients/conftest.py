import os
import shutil

import pytest

from tests.clients.guides import guide_site, make_project, settings_for, sign_up, write_dev_json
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


@pytest.fixture
def peers(project, node_modules, web, connector, tmp_path):
    env = os.environ | settings_for(web.url, connector) | write_dev_json(tmp_path, web.url, connector)
    log = tmp_path / "site.log"
    with guide_site(project, env, log) as url, Peers(project, env | sign_up(url)) as peers:
        update(connector, commands_enabled=True, webhook_url=f"{url}/webhook")
        yield peers
    assert "Traceback" not in log.read_text()
