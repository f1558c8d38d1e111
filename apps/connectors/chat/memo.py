import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """What a platform said, kept in this process alone. Django's cache may be shared, and these are secret."""

    def __init__(self) -> None:
        self._values: dict[Hashable, tuple[float, T]] = {}

    async def get(self, key: Hashable, fetch: Callable[[], Awaitable[T]], *, newer_than: float) -> T:
        known = self._values.get(key)
        if known is None or time.monotonic() - known[0] > newer_than:
            known = self._values[key] = (time.monotonic(), await fetch())
        return known[1]

    def forget(self, key: Hashable) -> None:
        self._values.pop(key, None)
