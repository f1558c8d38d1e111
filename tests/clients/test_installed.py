"""Both packages, installed outside the checkout and without the server, run the guide's scripts."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from formation_client import BlockingFormation, FormationError, files_of
from tests.clients.guides import settings_for, snippets, write_dev_json
from tests.clients.node import CLIENTS, ROOT, run
from tests.devstack.running import uv
from tests.support.cast import update
from tests.support.files import png
from tests.support.provider import Call, Finish, Gate
from tests.support.waiting import eventually

REPLY = "It ships today."


@pytest.fixture
def env(stack, connector, provider):
    provider.respond = lambda body: ["It ships", " today."]
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return outside | settings_for(stack.web.url, connector)


def test_every_block_of_the_guides_is_run_by_some_test():
    others = "".join(file.read_text() for file in Path(__file__).parent.glob("*.*"))
    unused = [name for name in snippets() if not re.search(rf"{name}|import .*{Path(name).stem}", others)]
    assert unused == []


def test_the_python_package_works_alone(project, env):
    run(sys.executable, "-m", "venv", "--without-pip", project / "venv")
    python = project / "venv/bin/python"
    uv("pip", "install", CLIENTS / "python", "--python", python, "--constraint", ROOT / "requirements.txt")
    assert not list(project.glob("venv/lib/*/site-packages/django"))
    assert run(python, "ask.py", cwd=project, env=env) == f"{REPLY}\n"
    assert run(python, "readme.py", cwd=project, env=env).endswith(f"{REPLY}\n")
    assert run(python, "follow.py", cwd=project, env=env).endswith(f"completed {REPLY}\n")


def test_the_javascript_package_works_alone_and_is_typed(project, env, node_modules):
    assert run("node", "ask.mjs", cwd=project, env=env) == f"{REPLY}\n"
    shutil.copy(Path(__file__).with_name("typed.mts"), project)
    options = ["--noEmit", "--strict", "--module", "nodenext", "--target", "esnext"]
    run(node_modules / ".bin/tsc", *options, "typed.mts", cwd=project)


def test_curl_and_openssl_follow_an_answer(stack, connector, env, tmp_path):
    dev = os.environ | write_dev_json(tmp_path, stack.web.url, connector)
    _, _, subscribed, snapshot = run(ROOT / "examples/curl.sh", cwd=tmp_path, env=dev).split("# ")
    assert "completed" in subscribed
    assert REPLY in snapshot


def test_stop_needs_its_switch_keeps_the_draft_and_history_pages_back(stack, connector, provider):
    provider.script("Half", Gate())
    provider.script("Whole")
    with BlockingFormation(stack.web.url, str(connector.id), connector.secret) as formation:
        chat = formation.conversation("k", actor_id="a")
        first = chat.send("One", message_id="1")["run_id"]
        next(outcome for outcome in chat.follow(first) if outcome.value.text == "Half")
        chat.send("Queued behind it", message_id="2")
        with pytest.raises(FormationError, match="commands_disabled"):
            chat.stop()
        update(connector, commands_enabled=True)
        assert [stopped["status"] for stopped in chat.stop()] == ["cancelled", "cancelled"]
        with pytest.raises(FormationError, match="run_cancelled"):
            chat.reply(first)
        eventually(lambda: provider.disconnects)
        assert chat.reply(chat.send("Three", message_id="3")["run_id"]) == "Whole"
        newest = chat.snapshot(limit=3)
        older = chat.snapshot(limit=3, before=newest["messages"][0]["id"])
    assert (newest["hasMore"], older["hasMore"]) == (True, False)
    texts = [message["parts"][0]["text"] for message in older["messages"] + newest["messages"]]
    assert texts == ["One", "Half", "Queued behind it", "Three", "Whole"]


def test_the_python_client_lists_edits_confirms_and_rates(stack, connector, provider, source, tools):
    update(connector, capabilities=["history", "rewrite", "confirm"])
    update(source, confirmation_required=["refund"])
    provider.script(Call("refund", {"query": "order 9"}))
    provider.script("Refunded.")
    provider.script(Finish("content_filter"))
    with BlockingFormation(stack.web.url, str(connector.id), connector.secret) as formation:
        chat = formation.conversation("app:k", actor_id="a")
        run_id = chat.send("Refund it", message_id="1", context={"plan": "pro"})["run_id"]
        [asked] = next(outcome.value.inputs for outcome in chat.follow(run_id) if outcome.value.inputs)
        with pytest.raises(FormationError, match="conversation_busy"):
            chat.send("Hurry", if_busy="reject")
        assert chat.respond(asked["id"], approved=True) == asked | {"status": "approved"}
        assert chat.reply(run_id) == "Refunded."
        assert tools.calls[0].meta["formation/context"] == {"plan": "pro"}
        for rating in ("down", None):
            chat.rate("reply:1", rating, comment="Slow")
            assert chat.snapshot()["messages"][-1].get("rating") == rating

        with pytest.raises(FormationError) as failure:
            chat.reply(chat.send("Rude", message_id="2", replaces="1")["run_id"])
        assert (failure.value.code, failure.value.reason) == ("run_failed", "content_filtered")
        assert [run["messageId"] for run in chat.snapshot()["runs"]] == ["message:2"]

        chat.rename("Order 9")
        [listed] = formation.conversations(actor_id="a", key_prefix="app:")["conversations"]
        assert (listed["conversation_key"], listed["title"]) == ("app:k", "Order 9")
        chat.erase()
        assert formation.conversations(actor_id="a") == {"conversations": [], "next": None}


def test_the_python_client_uploads_and_reads_back(stack, connector, provider):
    update(connector, capabilities=["attachments"])
    provider.script("A dot.")
    with BlockingFormation(stack.web.url, str(connector.id), connector.secret) as formation:
        chat = formation.conversation("k", actor_id="a")
        sent = chat.send("", attachments=[chat.upload(png(), name="shot")])
        assert chat.reply(sent["run_id"]) == "A dot."
        [file] = files_of(chat.snapshot()["messages"][0])
        assert (file["mediaType"], chat.read_file(file["attachmentId"])) == ("image/png", png())
