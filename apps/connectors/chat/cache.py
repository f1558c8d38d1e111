import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

from apps.connectors.chat.errors import PlatformError

T = TypeVar("T")


class LocalCache(Generic[T]):
    """What a platform said, kept in this process alone. Django's cache may be shared, and these are secret."""

    def __init__(self, *, expires: bool = False) -> None:
        """Unless a value `expires`, the old one serves while a new one is fetched, and if that fails."""
        self._expires = expires
        self._values: dict[Hashable, tuple[float, T]] = {}

    async def get(self, key: Hashable, fetch: Callable[[], Awaitable[T]], *, newer_than: float) -> T:
        known, now = self._values.get(key), time.monotonic()
        if known and now - known[0] <= newer_than:
            return known[1]
        if known is None or self._expires:
            self._values[key] = (now, await fetch())
        else:
            self._values[key] = (now, known[1])
            with suppress(PlatformError):
                self._values[key] = (now, await fetch())
        return self._values[key][1]

    def forget(self, key: Hashable) -> None:
        self._values.pop(key, None)
