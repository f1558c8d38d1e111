import gc
import os

import pytest
from django.db import connection

from apps.conversations.models import UNFINISHED, Run
from apps.delivery.models import Delivery
from apps.devstack import services as devstack_services
from apps.runtime.actions import cancel_run
from formation.database import _pool
from tests.support.cast import make_agent, make_connector, make_source, update
from tests.support.feed import Reader
from tests.support.provider import FakeProvider
from tests.support.stack import Stack
from tests.support.tool_server import ToolServer
from tests.support.webhook import Webhook

pytest_plugins = ["tests.support.chat"]

# So that no process takes the port of a service that another has stopped for a moment.
if worker := os.environ.get("PYTEST_XDIST_WORKER"):
    devstack_services.PORTS = devstack_services.PORTS[
        int(worker[2:]) :: int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
    ]

# Files that take long, the longest first. Begun last, one of them would keep the run going by itself.
LONG = [
    *("test_element.py", "test_slice.py", "test_whole_chat.py", "test_dev.py", "test_cut_connections.py"),
    *("test_outages.py", "test_recovery.py", "test_access.py", "wheel_check.py", "test_chat_uis.py"),
    *(
        "test_lost_workflows.py",
        "test_worker_loss.py",
        "test_example.py",
        "test_chat_parts.py",
        "test_previews.py",
    ),
    *("test_browser_habits.py", "test_playground.py", "test_browser.py", "test_dead_ends.py"),
    *("test_chat_files.py", "test_feed.py", "test_slack_streams.py", "test_testing_guide.py"),
    *("test_answering.py", "test_backfill.py", "test_subscriptions.py", "test_request_limits.py"),
    *("test_stored_data.py", "test_starting.py", "test_confirmations.py", "test_traces.py", "test_inbox.py"),
    *("test_remarks.py", "test_memory.py", "test_fallback.py", "test_privacy.py", "test_sessions.py"),
]


def pytest_collection_modifyitems(items):
    if "PYTEST_XDIST_WORKER" in os.environ:
        items.sort(key=lambda item: [*LONG, item.path.name].index(item.path.name))


def pytest_collection_finish():
    # Or every full collection would walk all that has been imported.
    gc.freeze()


@pytest.fixture(scope="session")
def services(tmp_path_factory, django_db_blocker, chat_fakes):
    """Postgres, migrated, and Temporal, for the whole session."""
    with django_db_blocker.unblock(), Stack(tmp_path_factory.mktemp("stack"), **chat_fakes.env) as stack:
        yield stack


@pytest.fixture
def database(services, monkeypatch):
    """The ORM, with real commits. A web process and a worker may or may not be running."""
    # Playwright and async tests run an event loop on the test's own thread.
    monkeypatch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    yield services
    services.postgres.start()
    connection.close()
    # It belongs to the event loop that opened it, and the next test has another.
    _pool.cache_clear()
    # So that nothing of this test's is still retrying during the next.
    for run in Run.objects.filter(status__in=UNFINISHED).order_by("-number"):
        cancel_run(run)
    Delivery.objects.filter(status=Delivery.Status.PENDING).update(status=Delivery.Status.FAILED)
    # A browser's event loop has a connection of its own, which a later crash of Postgres would leave dead.
    connection.close()


@pytest.fixture
def stack(database):
    """The whole product, running."""
    database.revive()
    with database.worker.echoing(), database.web.echoing():
        yield database


@pytest.fixture
def provider():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture
def agent(database, provider):
    return make_agent(provider)


@pytest.fixture
def connector(agent):
    """A generic connection with streaming on."""
    return make_connector(agent)


@pytest.fixture
def reader(stack, connector):
    return Reader(stack.web.url, connector)


@pytest.fixture
def tools():
    with ToolServer() as server:
        yield server


@pytest.fixture
def source(agent, tools):
    return make_source(agent, tools)


@pytest.fixture
def webhook(connector):
    with Webhook(connector) as webhook:
        update(connector, webhook_url=webhook.url)
        yield webhook
