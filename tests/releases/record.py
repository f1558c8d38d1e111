"""Saves what this release stores, for later ones to open. It runs only when named, and only once for a version:

scripts/test tests/releases/record.py
"""

import json
import tomllib
from pathlib import Path

from apps.conversations.models import Conversation, Run
from apps.delivery.models import Delivery
from apps.gateway.models import ToldStranger
from apps.runtime.models import Approval
from apps.runtime.temporal.workflows import RetentionWorkflow
from tests.releases.saved import FOLDER, own_models, postgres_tool
from tests.support.api import Operator
from tests.support.cast import make_agent, make_connector, update
from tests.support.chat import KINDS
from tests.support.chat_server import Throttle
from tests.support.feed import Reader
from tests.support.provider import Call, Cut, Gate, HttpError, Reasoning
from tests.support.waiting import eventually

HANDOFF = Call("begin_answer", {})


def anonymous(history):
    """Workers name themselves after their host, also in their sticky queues."""

    def without_names(fields):
        if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
            fields["name"] = "sticky"
        return {name: value for name, value in fields.items() if name != "identity"}

    events = json.loads(history.to_json(), object_hook=without_names)["events"]
    return '{"events": [\n' + ",\n".join(map(json.dumps, events)) + "\n]}\n"


def wait_for_approval(stack, reader, provider):
    """The turn waits out a retry first."""
    provider.script(HttpError(429, "Slow down"))
    provider.script(Reasoning("A refund, then."), Call("refund", {"query": "order 9"}))
    run_id = reader.send("Refund order 9.")
    approval = eventually(Approval.objects.filter(run=run_id).first)
    eventually(lambda: stack.history_of(run_id).to_json().count("EVENT_TYPE_TIMER_STARTED") == 2)
    return approval


def chat_on_every_platform(install, agent, provider):
    for kind in KINDS:
        bot, gate = install(kind, agent), Gate()
        provider.script("Tea is", gate, " ready.")
        bot.say()
        eventually(bot.visible)
        gate.open()
        assert bot.settled() == ["Tea is ready."]
    closed = install("telegram", agent, allowed_actors=["1"])
    closed.say()
    eventually(ToldStranger.objects.exists)
    throttled = install("slack", agent, streaming_enabled=False)
    throttled.on("chat.postMessage", Throttle(1))
    provider.script("In a moment.")
    throttled.say()
    assert throttled.settled() == ["In a moment."]


def public_readings(operator, readers):
    api = {}
    pending = ["/api/models", "/api/agents"]
    for agent in operator.ok("GET", "/api/agents")["results"]:
        pending += [
            f"/api/agents/{agent['slug']}/{name}"
            for name in ("connectors", "tool-sources", "conversations", "runs")
        ]
    pending += [f"/api/agents/{run.agent.slug}/runs/{run.id}" for run in Run.objects.all()]
    for path in pending:
        api[path] = operator.ok("GET", path)
    feeds = [
        {"install": str(each.connector.id), "secret": each.secret, "actor": each.actor, **each.snapshot()}
        for each in readers
    ]
    rows = {model._meta.label: model.objects.count() for model in own_models()}
    return {"token": operator.token, "rows": rows, "api": api, "feeds": feeds}


def test_record(stack, provider, agent, reader, source, webhook, install):
    version = tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"]
    folder = FOLDER / version
    assert not folder.exists(), "This version has been recorded."
    operator = Operator(agent, is_superuser=True)
    routes = f"/api/agents/{agent.slug}"
    plain = make_agent(provider)
    update(source, approval_required=["refund"], headers={"Authorization": "Bearer shop-key"})

    approval = wait_for_approval(stack, reader, provider)
    provider.script(Call("report_progress", {"text": "Refunded.", "evidence": ["r1"]}))
    provider.script(HANDOFF)
    provider.script("Done: 9 € went back 🎉. ", 'See `{"ok": true}`.')
    operator.ok("POST", f"{routes}/runs/{approval.run_id}/approvals/{approval.id}", {"approved": True})
    webhook.wait_for("reply")
    waiting = reader.but(key="waiting")
    waiting_run = wait_for_approval(stack, waiting, provider).run_id

    shared = reader.but(key="shared")
    provider.script(HttpError(401, "Bad key"))
    shared.send(audience="shared")
    webhook.wait_for("run_failed")
    chat_on_every_platform(install, plain, provider)

    in_flight = Reader(stack.web.url, make_connector(plain, commands_enabled=True), key="in flight")
    erased = in_flight.but(key="erased")
    provider.script("Soon gone.")
    erased.ask()
    operator.ok(
        "DELETE", f"/api/agents/{plain.slug}/conversations/{Conversation.objects.get(key='erased').id}"
    )
    provider.script("Cut", Cut())
    provider.script("Stopped half", Gate())
    provider.script("Half an", Gate())
    with in_flight.subscribe() as feed:
        stopped = in_flight.send(message_id="stopped")
        feed.until_text("reply:stopped", "Stopped half")
        in_flight.cancel(stopped)
        running = in_flight.send(message_id="running")
        feed.until_text("reply:running", "Half an")
    in_flight.send(message_id="queued")
    eventually(lambda: not Delivery.objects.filter(status=Delivery.Status.PENDING).exists())

    async def retain(client):
        handle = await client.start_workflow(RetentionWorkflow.run, id="retention", task_queue="formation")
        await handle.result()
        return await handle.fetch_history()

    histories = {
        "turn-finished": stack.history_of(approval.run_id),
        "turn-waiting": stack.history_of(waiting_run),
        "turn-answering": stack.history_of(running),
        "retention": stack.ask_temporal(retain),
    }
    stack.worker.kill()
    readings = public_readings(operator, [reader, waiting, in_flight])
    assert [label for label, count in readings["rows"].items() if not count] == []
    folder.mkdir()
    for name, history in histories.items():
        (folder / f"{name}.history.json").write_text(anonymous(history))
    (folder / "readings.json").write_text(json.dumps(readings, indent=1, ensure_ascii=False) + "\n")
    postgres_tool("pg_dump", "--format=custom", f"--file={folder / 'database.dump'}", stack.postgres.url)
