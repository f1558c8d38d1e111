"""Whether this worker can write to Postgres. One that cannot must leave the work to those that can."""

import asyncio
import logging

from formation.database import fetch
from formation.database.outages import hang_up_all
from formation.loops import next_round_retries

logger = logging.getLogger(__name__)

PROBE_SECONDS = 1
# Counted in probes and not by the clock, so that a starved process does not blame the database.
MISSES_UNTIL_CUT_OFF = 15
# If the outage was everyone's, the workers that hold finished answers get this long to store them.
PROBES_OF_HEAD_START = 4


class DatabaseWatch:
    def __init__(self) -> None:
        self._misses = 0
        self._head_start = 0
        self.cut_off: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done while this worker's steps should be offered to others."""

    @property
    def takes_work(self) -> bool:
        return not self._misses and not self.cut_off.done()

    async def run(self) -> None:
        probe = asyncio.create_task(_is_writable())
        try:
            while True:
                await asyncio.sleep(PROBE_SECONDS)
                if probe.done() and probe.result():
                    self._answered()
                else:
                    self._missed()
                if probe.done():
                    probe = asyncio.create_task(_is_writable())
        finally:
            probe.cancel()

    def _answered(self) -> None:
        self._misses = 0
        if self._head_start:
            self._head_start -= 1
        elif self.cut_off.done():
            logger.info("Postgres is back, so this worker takes work again")
            self.cut_off = asyncio.get_running_loop().create_future()

    def _missed(self) -> None:
        self._misses += 1
        if self._misses % MISSES_UNTIL_CUT_OFF == 0:
            logger.warning("Postgres is unavailable, so this worker offers its runs to others")
            hang_up_all()
            self._head_start = PROBES_OF_HEAD_START
            if not self.cut_off.done():
                self.cut_off.set_result(None)


async def _is_writable() -> bool:
    with next_round_retries("Probing the database"):
        # A write to no rows, which a standby refuses all the same.
        await fetch("UPDATE conversations_run SET generation = generation WHERE false RETURNING id")
        return True
    return False
