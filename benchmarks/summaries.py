"""Turns in conversations whose beginnings are summarised."""

import asyncio
import time

from benchmarks import turns
from benchmarks.load import PATIENCE
from benchmarks.machine import cpu_meter
from benchmarks.product import Formation
from benchmarks.streams import Figures

# More of the seeded exchanges than the default budget leaves out of a summary.
UNFOLDED = 100

_SUMMARIES = """
    SELECT count(message.id), last_position - coalesce(max(position), 0) FROM conversations_conversation conversation
    LEFT JOIN conversations_message message ON conversation_id = conversation.id AND kind = 'summary'
    WHERE conversation.key = %s GROUP BY last_position
"""


async def catch_up(system: Formation, key: str) -> Figures:
    """Turn summaries on, and wait until the history from before that is folded."""
    system.machine.sql(system.database, "UPDATE agents_agent SET summarize_history = true")
    await turns.one_at_a_time(system, 1, key)
    started = time.monotonic()
    async with asyncio.timeout(PATIENCE):
        while True:
            [(steps, unfolded)] = system.machine.sql(system.database, _SUMMARIES, [key])
            if unfolded <= UNFOLDED:
                return {"steps to fold its past": steps, "seconds for those": time.monotonic() - started}
            await asyncio.sleep(0.2)


async def turns_in(system: Formation, key: str, count: int) -> Figures:
    cpu = cpu_meter(system.pids)
    return await turns.one_at_a_time(system, count, key) | cpu()
