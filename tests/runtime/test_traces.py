"""Each run is one trace, whoever worked on it, and it holds nothing private."""

import os
import subprocess
import sys
from importlib.metadata import PackageNotFoundError
from pathlib import Path

import pytest
from mcp import MCPError

from apps.agents.checks import traces_can_be_sent
from apps.conversations.models import Run
from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval
from formation import traces
from tests.support.cast import update
from tests.support.collector import Collector
from tests.support.feed import http
from tests.support.provider import Call, Gate, HttpError, Reasoning
from tests.support.waiting import PATIENCE, eventually

TRACE, SENDER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture
def collector():
    with Collector() as collector:
        yield collector


def send(reader, message_id, traceparent):
    fields = {"text": "MARK-QUESTION", "message_id": message_id, "actor_name": "MARK-NAME"}
    fields["context"] = {"plan": "MARK-CONTEXT"}
    return http.send(reader.request("events", fields, {"traceparent": traceparent})).json()["run_id"]


def test_a_run_is_one_trace_across_workers_and_holds_nothing_private(
    stack, reader, provider, agent, source, tools, webhook, collector
):
    def broken(query):
        raise MCPError(-32603, "MARK-TOOL-ERROR")

    lost, erased = Gate(), Gate()
    update(source, approval_required=["refund"])
    tools.behave("lookup", broken)
    provider.script(
        Reasoning("MARK-THOUGHT"), Call("lookup", {"query": "MARK-ARGUMENT"}), Call("MARK-NAME", {})
    )
    provider.script(Call("refund", {}))
    provider.script(Call("begin_answer", {}))
    provider.script("MARK-DRAFT", lost)
    provider.script("MARK-REPLY")
    webhook.status = lambda payload: 500 if len(webhook.tries) == 1 else 200

    stack.worker.kill()
    with stack.another_web(**collector.env) as web:
        reader = reader.but(url=web.url, key="MARK-KEY", actor="MARK-ACTOR")
        with stack.another_worker(**collector.env) as first:
            run_id = send(reader, "MARK-ID", f"00-{TRACE}-{SENDER}-01")
            decide_approval(eventually(Approval.objects.filter(run=run_id).first), approved=True, user=None)
            assert lost.reached.wait(PATIENCE)
        with stack.another_worker(**collector.env):
            stack.time_out_steps(first, [run_id])
            eventually(lambda: len(collector.of_run(run_id)) == 11)

            provider.script(HttpError(400, "MARK-PROVIDER-ERROR"))
            failed = send(reader, "q2", "MARK-MALFORMED")
            eventually(lambda: len(collector.of_run(failed)) == 3)

            provider.script("Done")
            unsampled = send(reader, "q3", f"00-{TRACE}-{SENDER}-00")
            eventually(lambda: len(webhook.accepted) == 3)

            collector.answering.clear()
            provider.respond = lambda body: ["Done"]
            assert reader.ask("Hello", "q4")[0]["status"] == "completed"
            provider.script(erased)
            cut = send(reader, "q5", "")
            assert erased.reached.wait(PATIENCE)
            collector.answering.set()
            update(reader.connector, capabilities=["history"])
            assert reader.post("conversations/erase", operation="erase_conversation").is_success
            eventually(lambda: len(collector.of_run(cut)) == 2)

    root, *children = collector.of_run(run_id)
    assert (root.name, root.trace, root.parent) == (f"invoke_agent {agent.slug}", TRACE, SENDER)
    assert root.attributes["service.name"] == "formation" and not root.failed
    assert {(span.trace, span.parent) for span in children} == {(TRACE, root.id)}
    assert [(span.name, span.attributes.get("error.type")) for span in children] == [
        *(("chat fake-1", None), ("execute_tool lookup", "failed"), ("chat fake-1", None)),
        *(("await approval", None), ("execute_tool refund", None), ("chat fake-1", None)),
        *(("chat fake-1", "abandoned"), ("chat fake-1", None)),
        *(("deliver reply", "postponed"), ("deliver reply", None)),
    ]
    assert len({span.id for span in collector.spans}) == len(collector.spans)
    assert all(root.start <= span.start <= span.end <= root.end for span in children[:-2])
    chats = [span for span in children if span.name == "chat fake-1"]
    expected = {"gen_ai.provider.name": "openai", "gen_ai.usage.input_tokens": 11, "formation.attempt": 2}
    expected |= {"gen_ai.usage.cache_read.input_tokens": 5, "gen_ai.usage.cache_creation.input_tokens": 0}
    assert expected.items() <= chats[-1].attributes.items()

    def under(span):
        return f"00-{TRACE}-{span.id}-01"

    assert [headers["traceparent"] for headers in provider.headers[:5]] == list(map(under, chats))
    for call, span in zip(tools.calls, (children[1], children[4]), strict=True):
        assert call.meta["traceparent"] == call.headers["traceparent"] == under(span)
    assert webhook.tries[0][0]["traceparent"] == under(root)

    own, chat, _ = collector.of_run(failed)
    assert own.trace == chat.trace != TRACE and (own.parent, chat.parent) == ("", own.id)
    assert own.failed and own.attributes["error.type"] == chat.attributes["error.type"] == "provider_error"
    assert not collector.of_run(unsampled) and provider.headers[6]["traceparent"].endswith("-00")
    assert collector.of_run(cut)[0].attributes["formation.run.status"] == "cancelled"
    for private in ("MARK-", "127.0.0.1", "http", agent.instructions, provider.api_key, reader.secret):
        assert private.encode() not in b"".join(collector.bodies)


def test_without_an_endpoint_nothing_is_kept_or_passed_on(reader, provider):
    provider.script("Done")
    run_id = send(reader, "q1", f"00-{TRACE}-{SENDER}-01")
    assert "traceparent" not in eventually(lambda: provider.headers)[0]
    assert Run.objects.get(pk=run_id).traceparent == ""


RECORD_AND_EXIT = """
import sys, uuid
from datetime import datetime
from formation.traces import RunTrace, Span

for _ in range(400):
    run, now = uuid.uuid4(), datetime.now()
    RunTrace(run, "").record([Span(key=run, name="run", start=now, end=now, attributes={})])
print(any(name.startswith("opentelemetry") for name in sys.modules))
"""


def test_a_process_sends_its_sample_as_it_exits_and_does_not_wait_for_a_dead_collector(collector):
    def imports_the_sdk(**env):
        return subprocess.check_output(
            [sys.executable, "-c", RECORD_AND_EXIT], env=env, cwd=Path(__file__).parents[2], timeout=25
        )

    assert imports_the_sdk() == b"False\n"
    collector.answering.clear()
    sampling = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": "0.25"}
    assert imports_the_sdk(**collector.env, **sampling, OTEL_BSP_SCHEDULE_DELAY="600000") == b"True\n"
    assert 40 < len(collector.spans) < 160


def test_an_endpoint_that_cannot_be_used_is_explained(monkeypatch):
    def hints(**variables):
        given = {f"OTEL_EXPORTER_OTLP_{name}": value for name, value in variables.items()}
        monkeypatch.setattr(os, "environ", given)
        return " ".join(warning.hint for warning in traces_can_be_sent())

    def missing(package):
        raise PackageNotFoundError(package)

    assert hints() == hints(TRACES_ENDPOINT="http://127.0.0.1:4318/v1/traces") == ""
    assert "http://" in hints(ENDPOINT="127.0.0.1:4318")
    assert "http/protobuf" in hints(ENDPOINT="http://127.0.0.1:4317", PROTOCOL="grpc")
    monkeypatch.setattr(traces, "version", missing)
    assert hints() == "" and "[traces]" in hints(ENDPOINT="http://127.0.0.1:4318")
