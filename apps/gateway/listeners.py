"""Fetching messages from the platforms that cannot reach this server."""

import asyncio


async def run_listeners() -> None:
    await asyncio.Event().wait()
