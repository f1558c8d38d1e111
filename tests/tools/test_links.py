"""A worker keeps its connections to a server, and what they agreed, from turn to turn."""

import asyncio
import uuid

import pytest
from mcp import MCPError, types

from apps.tools import links
from apps.tools.models import ToolSource
from apps.tools.session import SourceError
from apps.tools.turn_sessions import TurnSessions
from formation.database import in_thread
from tests.support.cast import update
from tests.support.provider import Call
from tests.support.waiting import eventually


async def in_a_new_turn(source, name="lookup"):
    result = await TurnSessions(uuid.uuid4()).call(source, name, {}, meta={}, read_only=name == "lookup")
    return result.text


async def until(condition):
    await asyncio.to_thread(eventually, condition)


def connections_used(tools):
    ports = [call.port for call in tools.calls]
    return [list(dict.fromkeys(ports)).index(port) for port in ports]


def test_a_later_turns_call_is_one_request_and_only_a_write_connects(reader, provider, source, tools):
    for number, name in enumerate(["lookup", "refund", "lookup"]):
        before = tools.requests
        provider.script(Call(name, {}))
        provider.script("Done.")
        reader.ask(message_id=f"q{number}")
        assert number == 0 or tools.requests == before + 1
    assert connections_used(tools) == [0, 1, 0]


async def test_turns_share_a_connection_but_no_session(source, tools, monkeypatch):
    monkeypatch.setattr(links, "_ENDING_SECONDS", 5)
    tools.sessions = set()
    assert [await in_a_new_turn(source) for _ in range(2)] == ["42 in stock"] * 2
    assert (connections_used(tools), len(tools.sessions)) == ([0, 0], 2)


async def test_another_source_or_other_headers_get_other_connections(source, tools):
    await in_a_new_turn(source)
    await in_a_new_turn(ToolSource(url=source.url, headers=source.headers))
    await in_thread(update, source, headers={"Authorization": "Bearer new"})
    await in_a_new_turn(source)
    assert connections_used(tools) == [0, 1, 2]
    assert tools.calls[-1].headers["authorization"] == "Bearer new"


async def test_a_broken_connection_repeats_a_read_and_never_a_write(source, tools):
    await in_a_new_turn(source)
    tools.hang_up()
    await until(lambda: not tools.connections)
    assert await in_a_new_turn(source) == "42 in stock"

    def hangs_up_once(name):
        def tool():
            if len(tools.called(name)) == 1:
                tools.hang_up()
            return "done"

        tools.behave(name, tool)

    tools.calls.clear()
    hangs_up_once("lookup")
    hangs_up_once("refund")
    assert await in_a_new_turn(source) == "done"
    await until(lambda: not tools.connections)
    with pytest.raises(SourceError) as raised:
        await in_a_new_turn(source, "refund")
    assert raised.value.may_have_run
    assert [call.name for call in tools.calls] == ["lookup", "lookup", "refund"]


async def test_a_refused_call_is_repeated_only_if_the_server_has_changed(source, tools):
    def refuse():
        raise MCPError(types.INVALID_REQUEST, "No.")

    await in_a_new_turn(source)
    tools.behave("close", refuse)
    with pytest.raises(SourceError):
        await in_a_new_turn(source, "close")
    tools.sessions = set()
    assert await in_a_new_turn(source, "refund") == "refunded"
    assert [call.name for call in tools.calls] == ["lookup", "close", "refund"]


async def test_the_oldest_and_the_idle_are_closed(source, tools, monkeypatch):
    monkeypatch.setattr(links, "MOST_LINKS", 2)
    for _ in range(3):
        await in_a_new_turn(ToolSource(url=source.url))
    newest = {call.port for call in tools.calls[1:]}
    await until(lambda: {each.client[1] for each in tools.connections} == newest)
    monkeypatch.setattr(links, "MOST_LINKS", 1)
    monkeypatch.setattr(links, "IDLE_SECONDS", 0.05)
    await in_a_new_turn(source)
    await asyncio.wait_for(links.link_to(source).life, 2)
    await until(lambda: not tools.connections)


async def test_the_address_is_checked_for_a_kept_connection_too(source, tools, settings):
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    settings.FORMATION_ALLOWED_PRIVATE_HOSTS = ["127.0.0.1"]
    await in_a_new_turn(source)
    await in_a_new_turn(source)
    settings.FORMATION_ALLOWED_PRIVATE_HOSTS = []
    with pytest.raises(SourceError, match="not public"):
        await in_a_new_turn(source)
    assert connections_used(tools) == [0, 0]
