"""`dev` as a whole. A first start is slow, so the tests share a data folder, in any order."""

import os
import signal
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx2
import pytest

from apps.devstack.services import is_listening
from tests.devstack.running import Dev, manage
from tests.support.feed import run_in, text_of
from tests.support.provider import FakeProvider
from tests.support.template import migrated_postgres
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def running_dev(tmp_path_factory, django_db_blocker):
    folder, dev = tmp_path_factory.mktemp("dev"), None
    # The wheel check starts from nothing.
    with django_db_blocker.unblock():
        migrated_postgres(folder / ".formation" / "postgres")

    def start_unless_running():
        nonlocal dev
        if dev is None or dev.process.poll() is not None:
            # A developer's own Temporal settings must not reach the embedded server's clients.
            dev = started.enter_context(Dev(folder, TEMPORAL_API_KEY="other", TEMPORAL_NAMESPACE="other"))
        dev.wait_until_ready()
        return dev

    with ExitStack() as started:
        yield start_unless_running


@pytest.fixture
def dev(running_dev):
    return running_dev()


def ports(dev):
    env = dev.info["env"]
    return [urlsplit(url).port for url in (dev.url, env["DATABASE_URL"], "//" + env["TEMPORAL_ADDRESS"])]


def test_the_printed_link_and_login_lead_to_the_playground(dev):
    assert f"{dev.url}/admin/playground/" in dev.output
    assert dev.info["admin_password"] in dev.output
    assert dev.dev_file.stat().st_mode & 0o777 == 0o600
    with httpx2.Client() as browser:
        page = dev.log_in(browser)
    assert page.url.path.startswith("/admin/playground/")
    assert "Demo with tools" in page.text


def test_a_tool_source_can_be_signed_in_to_with_no_setting(dev):
    source = dev.api(
        "POST", "agents/demo/tool-sources", name="own", url=f"{dev.url}/mcp", auth="per_actor", enabled=False
    )
    with httpx2.Client() as browser:
        dev.log_in(browser)
        page = browser.get(f"{dev.url}/admin/tools/toolsource/{source['id']}/change/", timeout=30)
    assert f"{dev.url}/sign-in/" in page.text


def test_the_demo_shows_progress_waits_for_approval_or_confirmation_and_then_streams(dev):
    (connector,) = dev.api("GET", "agents/demo/connectors")["results"]
    secret = dev.api("POST", f"agents/demo/connectors/{connector['id']}/rotate")["secret"]
    reader = dev.reader(connector["id"], secret)
    with reader.lawfully() as feed:
        run_id = reader.send("Please refund order 1041")
        waiting = feed.until(lambda state: run_in(state, run_id)["status"] == "waiting_input")
        assert waiting["messages"][-1]["id"].startswith("progress:")
        (approval,) = dev.api("GET", f"agents/demo/runs/{run_id}")["approvals"]
        dev.api("POST", f"agents/demo/runs/{run_id}/approvals/{approval['id']}", approved=True)
        assert feed.until_finished(run_id)["status"] == "completed"

    assert "Order 1041 has been refunded" in "".join(feed.deltas())
    assert text_of(feed.state, "reply:q1").startswith("**This is a scripted answer.**")

    with reader.lawfully() as feed:
        run_id = reader.send("Cancel order 1043", "q2")
        (asked,) = feed.until(lambda state: state["inputs"])["inputs"]
        assert (asked["tool"], asked["arguments"]) == ("cancel_order", {"order_id": 1043})
        reader.respond(asked["id"], True)
        # To its end, or a later start would resume it with another test's model.
        assert feed.until_finished(run_id)["status"] == "completed"
    assert "Order 1043 has been cancelled" in text_of(feed.state, "reply:q2")


def test_other_commands_join_the_stack_and_say_so(dev):
    result = manage(dev.folder, "create_token", "admin")
    assert "uses the development stack" in result.stderr
    headers = {"Authorization": f"Bearer {result.stdout.strip()}"}
    assert httpx2.get(f"{dev.url}/api/agents", headers=headers).status_code == 200


def test_a_second_dev_points_at_the_first_and_leaves_it_alone(dev):
    result = manage(dev.folder, "dev")
    assert result.returncode == 1
    assert "already running" in result.stderr
    assert dev.url in result.stderr
    assert dev.dev_file.exists()
    assert all(map(is_listening, ports(dev)))


def test_a_killed_worker_is_replaced(dev):
    pid_file = dev.folder / ".formation" / "worker.pid"
    first = pid_file.read_text()
    os.kill(int(first), signal.SIGKILL)
    eventually(lambda: pid_file.read_text() not in (first, ""))
    assert dev.process.poll() is None


@pytest.mark.timeout(400)
def test_a_start_after_a_kill_keeps_the_data_takes_a_real_model_and_stops_whole(dev):
    dev.api("PATCH", "agents/demo-plain", instructions="Edited by the operator.")
    dev.process.kill()
    dev.process.wait()

    with FakeProvider() as provider:
        provider.script("Hello ", "from afar.")
        variables = {
            "OPENAI_BASE_URL": provider.url,
            "OPENAI_API_KEY": provider.api_key,
            "OPENAI_MODEL": "far",
        }
        with Dev(dev.folder, "--port", str(ports(dev)[0]), **variables) as again:
            again.wait_until_ready()
            _, feed = again.reader().ask()

    assert "".join(feed.deltas()).startswith("Hello")
    assert text_of(feed.state, "reply:q1") == "Hello from afar."
    assert "Edited by the operator." in provider.requests[0]["messages"][0]["content"]
    assert {**again.info, "env": None} == {**dev.info, "env": None}
    assert again.process.returncode == 0
    assert "Traceback" not in again.output
    assert not any(map(is_listening, ports(again)))
    assert not again.dev_file.exists()
