"""People's names. Slack's events hold only their ids."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from apps.connectors.chat.cache import LocalCache
from apps.connectors.chat.errors import PlatformError, Refused
from apps.connectors.slack.api import SlackApi
from formation.text import storable

# Also how long a scope that has just been granted may go unnoticed.
_FRESH_SECONDS = 600
# Erasing a person cannot reach into every process, so their name must go by itself.
_KEPT_SECONDS = 3600
_MOST_AT_ONCE = 20

_names: LocalCache[str] = LocalCache(kept_seconds=_KEPT_SECONDS)


async def names_of(api: SlackApi, users: Iterable[str], *, seconds: float) -> dict[str, str]:
    """Those that Slack gives in that time."""
    found = {}

    async def look_up(user: str) -> None:
        with suppress(PlatformError, TimeoutError):
            async with asyncio.timeout(seconds):
                if name := await _names.get(
                    (api.token, user), lambda: _ask(api, user), newer_than=_FRESH_SECONDS
                ):
                    found[user] = name

    await asyncio.gather(*map(look_up, list(dict.fromkeys(users))[:_MOST_AT_ONCE]))
    return found


async def _ask(api: SlackApi, user: str) -> str:
    try:
        person = (await api.call("users.info", user=user)).get("user", {})
    except Refused:
        return ""
    profile = person.get("profile", {})
    return storable(
        profile.get("display_name")
        or profile.get("real_name")
        or person.get("real_name")
        or person.get("name", "")
    )
