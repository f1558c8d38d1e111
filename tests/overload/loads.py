"""Each load yields figures: what was measured, its value, and the most that it may be, or None."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from django.db.models.functions import Now

from apps.conversations.models import UNFINISHED, Run
from apps.delivery.actions import RETRY_WINDOW
from apps.runtime.models import Attempt
from benchmarks.machine import cpu_meter
from tests.support.cast import make_agent, make_connector, make_source, unique, update
from tests.support.feed import Reader, text_of
from tests.support.ledger import make_run
from tests.support.provider import Call
from tests.support.tool_server import ToolServer
from tests.support.waiting import eventually
from tests.support.webhook import Webhook

LONG_ENOUGH = 500
WATCH_SECONDS = 20


def reader_of(stack, agent):
    return Reader(stack.web.url, make_connector(agent))


def send_all(reader, count, *, seconds=0):
    started = time.monotonic()

    def send(number):
        time.sleep(max(0, started + seconds * number / count - time.monotonic()))
        reader.but(key=unique("chat")).send()

    with ThreadPoolExecutor(16) as senders:
        list(senders.map(send, range(count)))


def wait_until_idle():
    eventually(lambda: not Run.objects.filter(status__in=UNFINISHED).exists(), timeout=LONG_ENOUGH)


def seconds_to_first_word(reader):
    reader = reader.but(key=unique("chat"))
    with reader.subscribe() as feed:
        sent = time.monotonic()
        reader.send()
        feed.until(lambda state: text_of(state, "reply:q1"))
        return time.monotonic() - sent


def cpu_while_nothing_is_asked(**pids):
    meter = cpu_meter(pids)
    time.sleep(WATCH_SECONDS)
    return meter()


def flood(stack, provider):
    """One actor sends 734 messages in 30 seconds. Another agent's user asks throughout."""
    provider.respond = lambda body: ["A short ", "answer."]
    flooder, bystander = (reader_of(stack, make_agent(provider)) for _ in range(2))
    seconds_to_first_word(bystander)
    yield "a first word when idle, s", seconds_to_first_word(bystander), None
    backlog = Run.objects.filter(agent=flooder.connector.agent, status__in=UNFINISHED)
    waits, longest_backlog = [], 0
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(send_all, flooder, 734, seconds=30)
        while (waiting := backlog.count()) or not sending.done():
            longest_backlog = max(longest_backlog, waiting)
            waits.append(seconds_to_first_word(bystander))
        sending.result()
    yield "the longest backlog", longest_backlog, None
    yield f"the bystander's first word, median of {len(waits)}, s", median(waits), None
    yield "the slowest of them, s", max(waits), 2


def calls_a_tool(tool):
    def model(body):
        results = sum(message["role"] == "tool" for message in body["messages"])
        return [(Call(tool, {"query": "1042"}), Call("begin_answer"), "It has shipped.")[results]]

    return model


def burst(stack, provider):
    """500 turns that each call a tool are waiting when the worker starts."""
    provider.respond = calls_a_tool("lookup")
    with ToolServer() as tools:
        agent = make_agent(provider)
        make_source(agent, tools)
        stack.worker.stop()
        send_all(reader_of(stack, agent), 500)
        stack.worker.start()
        started = time.monotonic()
        wait_until_idle()
    yield "all were answered in, s", time.monotonic() - started, None
    yield "runs that did not complete", Run.objects.exclude(status="completed").count(), 0
    yield "attempts abandoned", Attempt.objects.filter(status="abandoned").count(), 0
    yield "model requests beyond three a turn", len(provider.requests) - 3 * 500, 0


def approvals(stack, provider):
    """500 runs wait for an operator."""
    provider.respond = calls_a_tool("refund")
    with ToolServer() as tools:
        agent = make_agent(provider)
        make_source(agent, tools, approval_required=["refund"])
        send_all(reader_of(stack, agent), 500)
        eventually(lambda: Run.objects.filter(status="waiting_input").count() == 500, timeout=LONG_ENOUGH)
    time.sleep(WATCH_SECONDS)  # Temporal is still working off the timers of the burst.
    used = cpu_while_nothing_is_asked(Temporal=stack.temporal.child.process.pid)
    yield "Temporal's share of a core, %", used["Temporal CPU %"], 5


def webhooks(stack, provider):
    """2,000 replies are due at a webhook that answers 500 at once."""
    connector = make_connector(make_agent(provider))
    stack.worker.stop()
    with Webhook(connector) as webhook:
        webhook.status = lambda payload: 500
        update(connector, webhook_url=webhook.url)
        for run in (make_run(connector) for _ in range(2000)):
            reply = run.conversation.messages.get(kind="reply")
            run.deliveries.create(
                conversation=run.conversation, kind="reply", message=reply, give_up_at=Now() + RETRY_WINDOW
            )
        stack.worker.start()
        used = cpu_while_nothing_is_asked(worker=stack.worker.popen.pid)
        yield "tries a second", len(webhook.tries) / WATCH_SECONDS, None
    yield "the worker's share of a core, %", used["worker CPU %"], 25


def schemas(stack, provider):
    """100 replies are checked against a schema, and 100 against the same one written with a $ref."""
    provider.respond = lambda body: ['{"address": {"city": "Lyon"}}']
    address = {"type": "object", "properties": {"city": {"type": "string"}}}
    flat = {"properties": {"address": address}}
    nested = {"properties": {"address": {"$ref": "#/$defs/Address"}}, "$defs": {"Address": address}}

    def worker_seconds(schema):
        reader = reader_of(stack, make_agent(provider, reply_schema=schema))
        started, meter = time.monotonic(), cpu_meter({"worker": stack.worker.popen.pid})
        for _ in range(100):
            assert reader.but(key=unique("chat")).ask()[0]["status"] == "completed"
        return meter()["worker CPU %"] * (time.monotonic() - started)

    yield (
        "the worker's CPU with a $ref, over that without",
        worker_seconds(nested) / worker_seconds(flat),
        1.5,
    )


LOADS = {load.__name__: load for load in (flood, burst, approvals, webhooks, schemas)}
