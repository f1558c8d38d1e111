import re
from collections.abc import Iterable
from dataclasses import dataclass

from apps.connectors.models import EVERYONE


@dataclass(frozen=True)
class ActorIds:
    """What a platform's user ids look like. Anything else in a list of allowed people can never match."""

    pattern: str
    described: str

    def mistake_in(self, actors: Iterable[str]) -> str:
        for actor in actors:
            if actor != EVERYONE and not re.fullmatch(self.pattern, actor, re.ASCII):
                return (
                    f"“{actor[:100]}” can never match. Enter {self.described}, one on each line. "
                    "Once someone has written to the bot, Ignored messages lists their id."
                )
        return ""
