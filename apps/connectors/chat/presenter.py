from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import datetime
from typing import Protocol
from uuid import UUID

from apps.connectors.chat.types import Content

# What stands in for a failed attempt's text where it cannot be deleted.
WITHDRAWN = "…"


class PreviewState(Protocol):
    """What is stored of one preview. `apps.native.models.Preview` explains the fields."""

    attempt_id: UUID
    message_id: str
    updates: int
    text: str
    reserved_text: str
    updated_at: datetime


class Presenter(ABC):
    """One platform's way to preview, at one address. Its calls raise `PlatformError`."""

    available: bool
    """Whether the platform has previews at this address."""
    ephemeral = False
    """A preview lapses unless it is sent again, and any message from the bot takes its place."""
    streams_code = False
    """The turn has "Stream code too"."""

    @abstractmethod
    def shown(self, draft: str) -> str:
        """The preview's whole text for a draft. The draft may end anywhere, even inside code.

        What is shown pings nobody. Unless previews are `ephemeral`, it extends what a shorter draft showed.
        """

    @abstractmethod
    def fits(self, text: str) -> bool: ...

    def pause(self) -> float:
        """The seconds that the platform wants between two calls about one preview."""
        return 0

    @abstractmethod
    async def update(self, preview: PreviewState) -> str:
        """Create or extend the preview so that it shows `reserved_text`, and return its id."""

    async def recover(self, preview: PreviewState, taken: Collection[str]) -> str:
        """The id of a preview whose creation was never acknowledged, or "". Other previews have the `taken` ids."""
        return ""

    async def replace(self, preview: PreviewState, content: Content, marker: str) -> None:
        """Turn a preview that is not ephemeral into the answer's first part. This is safe to repeat."""
        raise NotImplementedError

    @abstractmethod
    async def remove(self, preview: PreviewState) -> None:
        """Delete or overwrite the preview. This is safe to repeat."""
