import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from contextvars import Context
from typing import Generic, TypeVar

from apps.connectors.chat.errors import PlatformError

T = TypeVar("T")


class LocalCache(Generic[T]):
    """What a platform said, kept in this process alone. Django's cache may be shared, and these are secret."""

    def __init__(self, *, expires: bool = False, kept_seconds: float = 7 * 86400) -> None:
        """Unless a value `expires`, the old one serves while a new one is fetched, and if that fails.

        One that nobody has asked to renew for `kept_seconds` is dropped, even in an idle process.
        """
        self._expires = expires
        self._kept_seconds = kept_seconds
        self._values: dict[Hashable, tuple[float, T, asyncio.TimerHandle]] = {}

    async def get(self, key: Hashable, fetch: Callable[[], Awaitable[T]], *, newer_than: float) -> T:
        known, now = self._values.get(key), time.monotonic()
        if known and now - known[0] <= newer_than:
            return known[1]
        if known is None or self._expires:
            return self._keep(key, now, await fetch())
        self._keep(key, now, known[1])
        with suppress(PlatformError):
            return self._keep(key, now, await fetch())
        return known[1]

    def forget(self, key: Hashable) -> None:
        if known := self._values.pop(key, None):
            known[2].cancel()

    def _keep(self, key: Hashable, asked_at: float, value: T) -> T:
        self.forget(key)
        # In the caller's context, the timer would keep its request alive.
        timer = asyncio.get_running_loop().call_later(self._kept_seconds, self.forget, key, context=Context())
        self._values[key] = (asked_at, value, timer)
        return value
