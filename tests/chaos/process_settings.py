"""The product's settings, and one more gauge, so that a campaign can see tasks leak."""

import asyncio

from prometheus_client import Gauge
from temporalio.worker import WorkflowInstance

from formation.settings import *  # noqa: F403

# A scrape runs on a thread that has no loop. It must not look for them with `gc.get_objects`,
# which makes another thread raise SystemError if that is building a tuple.
_loops = set()
_create_task = asyncio.create_task


def _note_the_loop_and_create_task(*arguments, **options):
    # A workflow that ended on another worker stays in this one's cache, which the SDK bounds.
    if not isinstance(loop := asyncio.get_running_loop(), WorkflowInstance):
        _loops.add(loop)
    return _create_task(*arguments, **options)


asyncio.create_task = _note_the_loop_and_create_task
Gauge("chaos_tasks", "Unfinished asyncio tasks").set_function(
    lambda: sum(len(asyncio.all_tasks(loop)) for loop in list(_loops))
)
