"""The two buttons under a confirmation, and what comes back when one is pressed."""

import re
from dataclasses import dataclass
from uuid import UUID

from apps.connectors.chat.types import Address

_VALUE = re.compile(r"(yes|no):([0-9a-f]{32})")


@dataclass(frozen=True)
class Button:
    input_id: UUID
    approves: bool

    @classmethod
    def pair(cls, input_id: UUID) -> list["Button"]:
        return [cls(input_id, True), cls(input_id, False)]

    @classmethod
    def of(cls, value: str) -> "Button | None":
        found = _VALUE.fullmatch(value)
        return cls(UUID(found[2]), found[1] == "yes") if found else None

    @property
    def label(self) -> str:
        return "Confirm" if self.approves else "Decline"

    @property
    def value(self) -> str:
        """What the platform sends back. Anyone in the chat can read it, so it grants nothing."""
        return f"{'yes' if self.approves else 'no'}:{self.input_id.hex}"


@dataclass(frozen=True, kw_only=True)
class Press:
    button: Button
    actor_id: str
    address: Address
    """Where a word for that person alone goes."""
    outsider: bool = False
