"""Listings are shared through the source's row, which each turn here reads afresh, as any worker would."""

import asyncio
from datetime import timedelta
from importlib import import_module

import pytest
from django.utils import timezone

from apps.tools import client, refreshing
from apps.tools.listings import known_tools
from apps.tools.models import ToolSource
from formation.database import in_thread
from tests.chaos.switches import read_only
from tests.support.cast import update
from tests.support.provider import Gate
from tests.support.tool_server import ToolServer


@pytest.fixture
def turn(source):
    async def start():
        listing = await refreshing.current_listing(await in_thread(ToolSource.objects.get, pk=source.pk))
        return [tool.name for tool in listing.tools], listing.error

    return start


async def age(source, seconds):
    await in_thread(update, source, listed_at=timezone.now() - timedelta(seconds=seconds))


async def refreshed():
    await asyncio.gather(*refreshing._refreshes)


async def test_an_old_listing_is_used_while_one_turn_refreshes_it(turn, source, tools):
    before = await turn()
    tools.forget("refund")
    await age(source, 30)
    assert await turn() == before == (["lookup", "refund"], "")
    await refreshed()
    assert tools.listings == 1

    tools.listing_gate = Gate()
    await age(source, 61)
    assert await asyncio.gather(*(turn() for _ in range(4))) == [before] * 4
    tools.listing_gate.open()
    await refreshed()
    assert (await turn(), tools.listings) == ((["lookup"], ""), 2)


async def test_a_server_that_has_never_answered_delays_only_the_first_turn(turn, source, tools, monkeypatch):
    tools.listing_gate = Gate()
    with monkeypatch.context() as patch:
        patch.setattr(client, "LISTING_SECONDS", 0.2)
        patch.setattr(refreshing, "HUNG_SECONDS", 0.1)
        hung = await turn()
    assert hung == ([], "The server did not answer within 0.2 seconds.")
    # A turn that waited now would name ten seconds.
    assert await turn() == hung
    await age(source, 16)
    assert await turn() == hung
    tools.listing_gate.open()
    await refreshed()
    assert await turn() == (["lookup", "refund"], "")


async def test_an_edit_of_the_url_or_headers_discards_the_listing(turn, source, tools):
    await turn()
    tools.forget("refund")
    await in_thread(update, source, headers={"X-Key": "narrower"})
    assert await turn() == (["lookup"], "")

    later = ToolServer()
    await in_thread(update, source, url=later.url)
    assert await turn() == ([], "The server cannot be reached.")
    with later:
        assert await turn() == (["lookup", "refund"], "")


async def test_a_very_old_listing_is_used_only_if_its_server_is_slow(turn, source, tools, monkeypatch):
    await turn()
    tools.forget("refund")
    await age(source, 601)
    assert await turn() == (["lookup"], "")

    tools.forget("lookup")
    tools.listing_gate = Gate()
    await age(source, 601)
    monkeypatch.setattr(refreshing, "HUNG_SECONDS", 0.1)
    assert await turn() == (["lookup"], "")
    tools.listing_gate.open()
    await refreshed()
    assert await turn() == ([], "")


async def test_a_refresh_that_nobody_awaits_raises_nothing_in_an_outage(stack, source, tools):
    with read_only(stack.postgres):
        await refreshing._refresh_unless_claimed(source)
    assert tools.listings == 0


def test_the_tools_that_the_first_release_knew_become_the_listing(source):
    known = [{"name": "lookup", "description": "", "parameters": {"type": "object"}, "repeatable": True}]
    source.refresh_from_db()
    source.last_listing = known
    source.listing = import_module("apps.tools.migrations.0004_rosters")._first_releases_listing(source)
    [tool] = known_tools(source)
    assert (tool.name, tool.repeatable, tool.parameters["properties"]) == ("lookup", True, {})
