"""Showing an attempt's journaled text on a chat platform while the model writes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

from apps.conversations.fence import Fence


@asynccontextmanager
async def previewing(fence: Fence, attempt_id: UUID) -> AsyncIterator[None]:
    yield
