"""A server that has sessions gets one for a turn, whichever workers take its steps."""

import asyncio
import threading
import uuid

import pytest

from apps.runtime.tools import sessions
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
    async with TurnSessions(uuid.uuid4()) as one, TurnSessions(uuid.uuid4()) as other:
        calls = [(one, other)[n % 2].call(source, "lookup", {"query": str(n)}, meta={}) for n in range(6)]
        assert [result.text for result in await asyncio.gather(*calls)] == list("012345")
    used = {(int(call.arguments["query"]) % 2, call.headers["mcp-session-id"]) for call in tools.calls}
    assert len(used) == len(set(sessions_of(tools))) == 2


async def test_each_step_listens_for_the_servers_pings(source, tools):
    run_id = uuid.uuid4()
    for steps in (1, 2):
        async with TurnSessions(run_id) as step:
            await step.call(source, "lookup", {}, meta={})
            await asyncio.to_thread(eventually, lambda steps=steps: len(tools.listened_to) == steps)
    assert tools.listened_to == sessions_of(tools)


@pytest.mark.parametrize("status", [404, 400])
async def test_a_session_that_the_server_lost_is_begun_again_and_the_model_told(source, tools, status):
    tools.unknown_session_status, run_id = status, uuid.uuid4()
    async with TurnSessions(run_id) as step:
        await step.call(source, "lookup", {}, meta={})
        tools.sessions.clear()
        assert (await step.call(source, "refund", {}, meta={})).text == f"{STARTED_AFRESH}\nrefunded"
    async with TurnSessions(run_id) as step:
        assert (await step.call(source, "lookup", {}, meta={})).text == "42 in stock"
    first, second, third = sessions_of(tools)
    assert first != second == third


async def test_a_call_that_may_have_run_is_not_repeated_in_a_new_session(source, tools, settings):
    gate = Gate()
    tools.behave("refund", lambda: (tools.sessions.clear(), held_at(gate)())[1])
    async with TurnSessions(uuid.uuid4()) as step:
        await step.call(source, "lookup", {}, meta={})
        settings.FORMATION_TOOL_TIMEOUT_SECONDS = 2
        with pytest.raises(SourceError) as raised:
            await step.call(source, "refund", {}, meta={})
    gate.open()
    assert raised.value.may_have_run and len(tools.called("refund")) == 1


async def test_a_session_stays_with_its_address_and_an_erased_runs_is_swept_up(source, tools, monkeypatch):
    erased = uuid.uuid4()
    async with TurnSessions(erased) as step:
        await step.call(source, "lookup", {}, meta={})
    with ToolServer(sessions=True) as moved:
        await in_thread(update, source, url=moved.url)
        async with TurnSessions(erased) as step:
            assert (await step.call(source, "lookup", {}, meta={})).text == "42 in stock"
        monkeypatch.setattr(sessions, "_next_sweep", 0)
        await sessions.close_sessions(uuid.uuid4())
        assert not moved.sessions
    assert not await in_thread(ToolSession.objects.filter(run_id=erased).exists)
