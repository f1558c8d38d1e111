"""The product's settings, and one more gauge, so that a campaign can see tasks leak."""

import asyncio
import gc

from prometheus_client import Gauge
from temporalio.worker import WorkflowInstance

from formation.settings import *  # noqa: F403


def _count_tasks():
    # `asyncio.all_tasks` sees one loop, and a scrape runs on a thread that has none.
    unfinished = (each for each in gc.get_objects() if type(each) is asyncio.Task and not each.done())
    # A workflow that ended on another worker stays in this one's cache, which the SDK bounds.
    return sum(not isinstance(task.get_loop(), WorkflowInstance) for task in unfinished)


Gauge("chaos_tasks", "Unfinished asyncio tasks").set_function(_count_tasks)
