"""What the whole-turn rows need of an agent server, and Formation's side of it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol
from uuid import UUID, uuid4

from benchmarks.load import Failed, Piece, Watcher
from benchmarks.machine import Machine
from benchmarks.product import WITH_HANDOFF, Formation, formation


class Chat(Protocol):
    """One user's conversation, open and connected, as it is when they have typed a message."""

    async def turn(self, prompt: str) -> None:
        """Send, and return when the server says that the turn is over."""

    def replies(self) -> list[list[Piece]]:
        """What the user was shown in each turn."""

    def close(self) -> None: ...


class Server(Protocol):
    @property
    def machine(self) -> Machine: ...

    @property
    def pids(self) -> dict[str, int]: ...

    @property
    def hands_off(self) -> bool:
        """Whether its model calls `begin_answer` before it answers."""

    async def open_chat(self, *, with_tool: bool) -> Chat: ...

    def on_wrong_text(self) -> None:
        """Raise if a reader's text that is not the provider's voids the run. Otherwise it is counted."""


@dataclass(frozen=True)
class FormationChat:
    user: Formation
    key: str
    subscription: Watcher

    async def turn(self, prompt: str) -> None:
        completed = self.subscription.sees('"completed"')
        await self.user.ask(self.key, prompt)
        await completed

    def replies(self) -> list[list[Piece]]:
        by_message: dict[str, list[Piece]] = defaultdict(list)
        for name, data, read_at in self.subscription.frames():
            event = json.loads(data)["data"] if name == "formation.event" else {}
            if "delta" in event:
                by_message[event["messageId"]].append((event["delta"], read_at))
            elif (message := event.get("message")) and message["id"].startswith("reply:"):
                # An upsert carries the whole text, of which the end may be new.
                pieces = by_message[message["id"]]
                shown = "".join(text for text, _ in pieces)
                whole = "".join(part.get("text", "") for part in message["parts"])
                pieces.append((whole.removeprefix(shown), read_at))
        return list(by_message.values())

    def close(self) -> None:
        self.subscription.close()


@dataclass(frozen=True)
class FormationServer:
    product: Formation
    connector_with_tools: UUID = WITH_HANDOFF

    @property
    def machine(self) -> Machine:
        return self.product.machine

    @property
    def pids(self) -> dict[str, int]:
        return {"worker" if name == "writer" else name: pid for name, pid in self.product.pids.items()}

    @property
    def hands_off(self) -> bool:
        return self.connector_with_tools == WITH_HANDOFF

    async def open_chat(self, *, with_tool: bool) -> Chat:
        connector = self.connector_with_tools if with_tool else self.product.connector
        user, key = replace(self.product, connector=connector, actor=uuid4().hex), uuid4().hex
        return FormationChat(user, key, await user.watch(key))

    def on_wrong_text(self) -> None:
        raise Failed("A reader's text is not the provider's.")


@contextmanager
def formation_server(machine: Machine, tools_url: str) -> Iterator[Server]:
    with formation(machine) as product:
        machine.sql(product.database, "UPDATE tools_toolsource SET url = %s", [tools_url])
        yield FormationServer(product)
