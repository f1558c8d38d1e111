import asyncio
import weakref

from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.errors import PlatformError


class Name:
    pass


async def test_a_value_serves_through_a_failure_and_then_leaves_memory_unasked():
    cache, gone = LocalCache(kept_seconds=0.01), asyncio.Event()

    async def look_up():
        return Name()

    async def fail():
        raise PlatformError("Down")

    name = weakref.ref(await cache.get("ada", look_up, newer_than=60), lambda _: gone.set())
    assert name() is not None and await cache.get("ada", look_up, newer_than=60) is name()
    assert await cache.get("ada", fail, newer_than=-1) is name()
    await asyncio.wait_for(gone.wait(), 10)
