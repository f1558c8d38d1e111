"""A server that has sessions gets one for a turn, whichever workers take its steps."""

import asyncio
import threading
import uuid

import httpx2
import pytest

from apps.runtime.tools import sessions
from apps.tools import listening
from apps.tools.models import ToolSession
from apps.tools.session import SourceError
from apps.tools.turn_sessions import STARTED_AFRESH, TurnSessions
from formation.database import in_thread
from tests.support.cast import update
from tests.support.provider import Call, Gate
from tests.support.tool_server import ToolServer, held_at
from tests.support.waiting import PATIENCE, eventually


@pytest.fixture
def tools():
    with ToolServer(sessions=True) as server:
        yield server


def sessions_of(tools):
    return [call.headers["mcp-session-id"] for call in tools.calls]


def waiting_to_confirm(reader, provider, connector, source):
    update(connector, capabilities=["confirm"], commands_enabled=True)
    update(source, confirmation_required=["refund"])
    provider.script(Call("lookup", {}))
    provider.script(Call("refund", {}))
    run_id = reader.send()
    return run_id, eventually(lambda: reader.snapshot()["inputs"])[0]["id"]


def test_a_turn_keeps_its_session_through_a_wait_and_closes_it(reader, provider, connector, source, tools):
    run_id, asked = waiting_to_confirm(reader, provider, connector, source)
    [first] = sessions_of(tools)
    assert first not in ToolSession.objects.values_list("handshake", flat=True).get(run_id=run_id)
    provider.script(Call("lookup", {}))
    provider.script("Done.")
    reader.respond(asked, True).raise_for_status()
    eventually(lambda: not ToolSession.objects.filter(run_id=run_id).exists())
    assert (sessions_of(tools), tools.sessions) == ([first] * 3, set())

    provider.script(Call("lookup", {}))
    provider.script("Done.")
    reader.ask(message_id="q2")
    assert sessions_of(tools)[3] != first
    eventually(lambda: not tools.sessions)


def test_a_run_that_is_stopped_while_it_waits_closes_its_session(reader, provider, connector, source, tools):
    run_id, _ = waiting_to_confirm(reader, provider, connector, source)
    assert tools.sessions
    reader.cancel(run_id).raise_for_status()
    eventually(lambda: not tools.sessions)


async def test_calls_side_by_side_share_a_session_and_get_their_own_results(source, tools):
    together = threading.Barrier(6)
    tools.behave("lookup", lambda query: (together.wait(PATIENCE), query)[1])
    one = TurnSessions(uuid.uuid4())
    other = TurnSessions(uuid.uuid4())
    calls = [(one, other)[n % 2].call(source, "lookup", {"query": str(n)}, meta={}) for n in range(6)]
    assert [result.text for result in await asyncio.gather(*calls)] == list("012345")
    used = {(int(call.arguments["query"]) % 2, call.headers["mcp-session-id"]) for call in tools.calls}
    assert len(used) == len(set(sessions_of(tools))) == 2


async def test_one_worker_listens_for_pings_until_it_is_lost_or_the_session_ends(source, tools):
    run_id = uuid.uuid4()

    async def step_until(*, streams, listeners):
        await TurnSessions(run_id).call(source, "lookup", {}, meta={})
        await until(streams, listeners)

    async def until(*expected):
        def now():
            return len(tools.listened_to), list(listening._listeners.values()).count(run_id)

        await asyncio.to_thread(eventually, lambda: now() == expected)

    await step_until(streams=1, listeners=1)
    await step_until(streams=1, listeners=1)
    listening.stop_listening(run_id)
    await until(1, 0)
    await step_until(streams=2, listeners=1)
    [session] = set(sessions_of(tools))
    async with httpx2.AsyncClient(cookies={"node": session}) as another_worker:
        await another_worker.delete(tools.url, headers={"Mcp-Session-Id": session})
    await until(2, 0)


@pytest.mark.parametrize("status", [404, 400])
async def test_a_session_that_the_server_lost_is_begun_again_and_the_model_told(source, tools, status):
    tools.unknown_session_status, run_id = status, uuid.uuid4()
    step = TurnSessions(run_id)
    await step.call(source, "lookup", {}, meta={})
    tools.sessions.clear()
    assert (await step.call(source, "refund", {}, meta={})).text == f"{STARTED_AFRESH}\nrefunded"
    step = TurnSessions(run_id)
    assert (await step.call(source, "lookup", {}, meta={})).text == "42 in stock"
    first, second, third = sessions_of(tools)
    assert first != second == third


async def test_a_call_that_may_have_run_is_not_repeated_in_a_new_session(source, tools, settings):
    gate = Gate()
    tools.behave("refund", lambda: (tools.sessions.clear(), held_at(gate)())[1])
    step = TurnSessions(uuid.uuid4())
    await step.call(source, "lookup", {}, meta={})
    settings.FORMATION_TOOL_TIMEOUT_SECONDS = 2
    with pytest.raises(SourceError) as raised:
        await step.call(source, "refund", {}, meta={})
    gate.open()
    assert raised.value.may_have_run and len(tools.called("refund")) == 1


async def test_a_session_stays_with_its_address_and_an_erased_runs_is_swept_up(source, tools, monkeypatch):
    erased = uuid.uuid4()
    step = TurnSessions(erased)
    await step.call(source, "lookup", {}, meta={})
    with ToolServer(sessions=True) as moved:
        await in_thread(update, source, url=moved.url)
        step = TurnSessions(erased)
        assert (await step.call(source, "lookup", {}, meta={})).text == "42 in stock"
        monkeypatch.setattr(sessions, "_next_sweep", 0)
        await sessions.close_sessions(uuid.uuid4())
        assert not moved.sessions
    assert not await in_thread(ToolSession.objects.filter(run_id=erased).exists)
