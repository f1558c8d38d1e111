"""The product's settings, and one more gauge, so that a campaign can see tasks leak."""

import asyncio
import gc

from prometheus_client import Gauge

from formation.settings import *  # noqa: F403

# `asyncio.all_tasks` sees one loop, and a scrape runs on a thread that has none.
Gauge("chaos_tasks", "Unfinished asyncio tasks").set_function(
    lambda: sum(type(each) is asyncio.Task and not each.done() for each in gc.get_objects())
)
