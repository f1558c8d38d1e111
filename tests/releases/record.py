"""Saves what this release stores, for later ones to open. It runs only when named:

    scripts/test tests/releases/record.py

Until a version is released, set RECORD_AGAIN to its number to replace its recording.
"""

import json
import os
import shutil
import tomllib
from io import BytesIO
from pathlib import Path

import openpyxl
import pytest
from PIL import ExifTags, Image

from apps.connectors.capabilities import Capability
from apps.conversations.models import UNFINISHED, Conversation, Input, Message, Run
from apps.delivery.models import Delivery
from apps.gateway.models import ToldStranger
from apps.runtime.models import Attempt
from apps.runtime.prompt.recipe import request_as_sent
from apps.runtime.temporal.workflows import RetentionWorkflow
from apps.tools.credentials import code_in
from tests.console.operators import make_support
from tests.releases.saved import FOLDER, files_in, own_models, postgres_tool
from tests.runtime.test_client_tools import ASK
from tests.runtime.test_public_parts import CARD, link, result
from tests.runtime.test_summaries import BUDGET, bring_over
from tests.support.api import Operator
from tests.support.cast import make_agent, make_connector, make_source, update
from tests.support.chat import KINDS
from tests.support.chat_server import Throttle
from tests.support.feed import Reader
from tests.support.files import PDF, noise, png, saved
from tests.support.oauth_server import OAuthToolServer
from tests.support.provider import Call, Cut, Finish, Gate, HttpError, Reasoning
from tests.support.scratch import sql
from tests.support.tool_server import ToolServer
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


def wait_for_timers(stack, run_id, count):
    eventually(lambda: stack.history_of(run_id).to_json().count("EVENT_TYPE_TIMER_STARTED") == count)


def wait_for_approval(stack, reader, provider):
    """The turn waits out a retry first."""
    provider.script(HttpError(429, "Slow down"))
    provider.script(Reasoning("A refund, then."), Call("refund", {"query": "order 9"}))
    run_id = reader.send("Refund order 9.")
    approval = eventually(Input.objects.filter(run=run_id).first)
    wait_for_timers(stack, run_id, 2)
    return approval


def wait_for_confirmation(stack, reader, provider, message_id):
    provider.script(Call("lookup", {"query": "order 7"}), Call("cancel", {"query": "order 7"}))
    files = [reader.attach("order.png", png(red=200)), reader.attach("order.log", "Größe: 7\n".encode())]
    with reader.subscribe() as feed:
        run_id = reader.send("Cancel order 7.", message_id, context={"plan": "pro"}, attachments=files)
        feed.until(lambda state: state["inputs"] and state["inputs"][-1]["runId"] == run_id)
    wait_for_timers(stack, run_id, 1)
    return feed.state["inputs"][-1]


def hold_a_whole_chat(stack, reader, provider):
    """An edit that removes a confirmed call, then a fallback, a denial, a cut answer and ratings."""

    def decide(message_id, approved, *answer):
        asked = wait_for_confirmation(stack, reader, provider, message_id)
        provider.script(HANDOFF)
        provider.script(*answer)
        with reader.subscribe() as feed:
            reader.respond(asked["id"], approved).raise_for_status()
            assert feed.until_finished(asked["runId"])["status"] == "completed"

    decide("removed", True, "Cancelled.")
    provider.script(HttpError(503, "Down"))
    provider.script(Reasoning("An invoice."), HANDOFF)
    provider.script("Run this:\n\n```sh\n", "pay --order 7\n```")
    invoice = reader.attach("invoice.pdf", PDF)
    with reader.subscribe() as feed:
        reader.send("How do I pay this?", "edited", replaces="removed", attachments=[invoice])
        feed.until_closed()
    eventually(lambda: reader.snapshot()["runs"][-1]["status"] == "completed")
    decide("denied", False, "It stands.")
    provider.script(HANDOFF)
    provider.script("A long story", Finish("length"))
    assert reader.ask("Tell me all.", "cut")[0]["error"]["code"] == "truncated"
    provider.script(Finish("content_filter"))
    assert reader.ask("Be rude.", "filtered")[0]["error"]["reason"] == "content_filtered"
    reader.rate("reply:edited", "up").raise_for_status()
    reader.rate("reply:denied", "down", comment="Too curt.").raise_for_status()
    reader.post("conversations/rename", operation="rename_conversation", title="Order 7").raise_for_status()
    reader.attach("unsent.txt", b"No message names this.")


def reader_with_everything(stack, agent, provider):
    spare = make_agent(provider)
    update(spare.model, api="anthropic", headers={"X-Gateway": "gateway-key"}, accepts=["image", "pdf"])
    update(agent.model, accepts=["image"])
    update(agent, fallback_model=spare.model, daily_tokens_per_actor=1_000_000)
    spare.delete()
    switches = {"capabilities": Capability.values, "stream_code": True, "max_unfinished_per_actor": 9}
    return Reader(stack.web.url, make_connector(agent, **switches), key="whole chat")


def hand_over(reader, provider, operator):
    agent = reader.connector.agent
    update(agent, hand_over_when="The user asks for a person.")
    make_support(agent)
    old = {"message_id": "old", "role": "user", "text": "Hello", "created_at": "2025-03-01T09:30:00Z"}
    reader.post_messages(
        old, ("own", "agent", "Welcome"), ("fact", "app", "On the Pro plan")
    ).raise_for_status()
    provider.script(Call("hand_over", {"reason": "They asked."}))
    provider.script("One moment.")
    reader.ask("A person, please.")
    reader.send("Hello?", "waiting")
    path = f"/api/agents/{agent.slug}/conversations/{Conversation.objects.get(key=reader.key).id}/messages"
    operator.ok("POST", path, {"message_id": "s1", "text": "Here I am."})


def wait_for_input(stack, reader, message_id="q1", **fields):
    run_id = reader.send("What now?", message_id, **fields)
    [asked] = eventually(lambda: [each for each in reader.snapshot()["inputs"] if each["runId"] == run_id])
    wait_for_timers(stack, run_id, 1)
    return asked


def answer(reader, asked, value):
    reader.respond(asked["id"], value=value).raise_for_status()
    eventually(Run.objects.filter(pk=asked["runId"], status="completed").exists)


def sign_in(stack, provider, server):
    """Leaves a credential from OAuth and one from the app. Returns a reader who has yet to sign in."""
    agent = make_agent(provider)
    make_source(agent, server, auth="per_actor")
    reader = Reader(stack.web.url, make_connector(agent, capabilities=["sign_in"], streaming_enabled=False))
    provider.script(Call("sign_in_to_shop", {}))
    asked = wait_for_input(stack, reader)
    provider.script("You are signed in.")
    answer(reader, asked, code_in(server.consent(asked["url"], "ann").text.partition("<main>")[2]))
    token = {"operation": "put_credential", "source": "shop", "token": "from-the-app"}
    reader.but(actor="reader-8").post("credentials/put", **token).raise_for_status()
    return reader.but(key="signing in", actor="reader-9")


def show_parts(stack, reader, provider, source, tools):
    """A photo on its side and a workbook, then a card, sources and an answer from the page."""
    exif, book, file = Image.Exif(), openpyxl.Workbook(), BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    book.active.append(["Order", 1042])
    book.save(file)
    files = {"photo.jpg": saved(noise(16, 8), "JPEG", exif=exif), "orders.xlsx": file.getvalue()}
    update(source, public_parts=True)
    links = [link("https://help.test/returns", "Returns"), link("https://help.test/fees", "Fees")]
    tools.behave("lookup", lambda **arguments: result(*links, card=CARD))
    provider.script(Call("lookup", {"query": "order 1042"}), Call("ask", {"q": "Colour"}))
    asked = wait_for_input(
        stack,
        reader,
        attachments=[reader.attach(*each) for each in files.items()],
        client_tools=[ASK],
        context={"timezone": "Europe/Berlin"},
    )
    provider.script("See https://help.test/returns.")
    answer(reader, asked, {"colour": "red"})
    kinds = {part["kind"] for message in reader.snapshot()["messages"] for part in message["parts"]}
    assert kinds == {"text", "file", "data", "source"}


def summarize(stack, provider):
    """The last request has the summary in it."""
    agent = make_agent(provider, summarize_history=True)
    update(agent.model, history_budget=BUDGET)
    reader = Reader(stack.web.url, make_connector(agent, capabilities=["post"]), key="summarized")
    bring_over(reader)
    provider.script("Noted.")
    provider.script("- The user is Ada.")
    reader.ask()
    eventually(Message.objects.filter(kind="summary").exists)
    provider.script("Ada.")
    reader.ask("Who am I?", "q2")
    assert "The user is Ada." in json.dumps(provider.requests[-1])
    return reader


def wait_out_a_throttle(stack, reader, provider):
    provider.script(HttpError(429, "Later", retry_after=100))
    run_id = reader.send()
    eventually(Attempt.objects.filter(run=run_id, status="failed").exists)
    wait_for_timers(stack, run_id, 1)
    return run_id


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

    album = install("telegram", agent, streaming_enabled=False, capabilities=["attachments"])
    provider.script("One file.")
    album.say(None, document={"file_id": album.keep(b"Page 1"), "file_name": "a.txt"}, media_group_id="album")
    album.settled()

    slack = install("slack", agent, streaming_enabled=False, capabilities=["attachments"])
    provider.script("Line 7.")
    slack.send_file("build.log", b"Failed at line 7", "Where?")
    slack.settled()
    slack.say("new chat")
    provider.script("I see.")
    slack.say_in_group("Why?", where="channel", thread_ts=slack.event("The shop is down", user="U2")["ts"])
    slack.settled(2)


def public_readings(operator, readers):
    api = {}
    pending = ["/api/models", "/api/agents"]
    for agent in operator.ok("GET", "/api/agents")["results"]:
        names = ["connectors", "tool-sources", "conversations", "runs", "revisions", "definition"]
        names += [f"usage?by={key}" for key in ("day", "model", "actor", "revision")]
        pending += [f"/api/agents/{agent['slug']}/{name}" for name in names]
    pending += [
        f"/api/agents/{each.connector.agent.slug}/conversations/{each.id}/messages"
        for each in Conversation.objects.all()
    ]
    pending += [f"/api/agents/{run.agent.slug}/runs/{run.id}" for run in Run.objects.all()]
    for path in pending:
        api[path] = operator.ok("GET", path)
    feeds = [
        {"install": str(each.connector.id), "secret": each.secret, "actor": each.actor, **each.snapshot()}
        for each in readers
    ]
    rows = {model._meta.label: model.objects.count() for model in own_models()}
    files = {id: digest for each in readers for id, digest in files_in(each).items()}
    return {"token": operator.token, "rows": rows, "api": api, "feeds": feeds, "files": files}


@pytest.fixture
def tools():
    with ToolServer(sessions=True) as server:
        yield server


@pytest.mark.timeout(900)
def test_record(stack, provider, agent, reader, source, tools, webhook, install):
    version = tomllib.loads(Path("pyproject.toml").read_text())["project"]["version"]
    folder = FOLDER / version
    assert not folder.exists() or os.environ.get("RECORD_AGAIN") == version, "This version has been recorded."
    operator = Operator(agent, is_superuser=True)
    routes = f"/api/agents/{agent.slug}"
    plain = make_agent(provider)
    update(source, approval_required=["refund"], headers={"Authorization": "Bearer shop-key"})
    update(source, confirmation_required=["cancel"], allowed_tools=["lookup", "refund", "cancel"])
    tools.behave("cancel", lambda **arguments: "cancelled")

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
    assert reader.but(secret="wrong").post("events").status_code == 401

    chatting = reader_with_everything(stack, agent, provider)
    hold_a_whole_chat(stack, chatting, provider)
    paused = chatting.but(key="paused")
    hand_over(paused, provider, operator)
    update(chatting.connector, stream_remarks=True)
    confirming = chatting.but(key="confirming")
    confirming_run = wait_for_confirmation(stack, confirming, provider, "q1")["runId"]
    page = chatting.but(key="page")
    show_parts(stack, page, provider, source, tools)
    provider.script(Call("ask", {"q": "Size"}))
    page_run = wait_for_input(stack, page, "q2", client_tools=[ASK])["runId"]
    with OAuthToolServer() as server:
        signing_in = sign_in(stack, provider, server)
        provider.script(Call("sign_in_to_shop", {}))
        signing_in_run = wait_for_input(stack, signing_in)["runId"]
    summarized = summarize(stack, provider)
    # What follows stays unfolded.
    sql("SELECT usage_fold()")

    in_flight = Reader(stack.web.url, make_connector(plain, commands_enabled=True), key="in flight")
    erased = in_flight.but(key="erased")
    provider.script("Soon gone.")
    erased.ask()
    operator.ok(
        "DELETE", f"/api/agents/{plain.slug}/conversations/{Conversation.objects.get(key='erased').id}"
    )
    provider.script("Soon forgotten.")
    in_flight.but(key="forgotten", actor="reader-8").ask()
    actor = {"connector_id": str(in_flight.connector.id), "actor_id": "reader-8"}
    operator.ok("POST", f"/api/agents/{plain.slug}/actors/erase", actor)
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
    throttled_run = wait_out_a_throttle(stack, in_flight.but(key="throttled"), provider)

    async def retain(client):
        handle = await client.start_workflow(RetentionWorkflow.run, id="retention", task_queue="formation")
        await handle.result()
        return await handle.fetch_history()

    histories = {
        "turn-finished": stack.history_of(approval.run_id),
        "turn-waiting": stack.history_of(waiting_run),
        "turn-confirming": stack.history_of(confirming_run),
        "turn-asking-the-page": stack.history_of(page_run),
        "turn-signing-in": stack.history_of(signing_in_run),
        "turn-throttled": stack.history_of(throttled_run),
        "turn-answering": stack.history_of(running),
        "retention": stack.ask_temporal(retain),
    }
    stack.worker.kill()
    readers = [reader, waiting, chatting, paused, confirming, page, signing_in, summarized, in_flight]
    readings = public_readings(operator, readers)
    assert [label for label, count in readings["rows"].items() if not count] == []
    assert Run.objects.filter(status__in=UNFINISHED).count() == 7
    assert Run.objects.filter(replaced=True).exists() and paused.snapshot()["paused"]
    assert Attempt.objects.filter(is_fallback=True, status="succeeded").exists()
    assert all(request_as_sent(attempt).exact for attempt in Attempt.objects.all())
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, history in histories.items():
        (folder / f"{name}.history.json").write_text(anonymous(history))
    (folder / "readings.json").write_text(json.dumps(readings, indent=1, ensure_ascii=False) + "\n")
    postgres_tool("pg_dump", "--format=custom", f"--file={folder / 'database.dump'}", stack.postgres.url)
