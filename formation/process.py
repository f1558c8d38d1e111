"""What a long-lived process does once it has loaded."""

import gc
import resource
from contextlib import suppress

from formation import traces


def prepare_to_serve() -> None:
    # Each subscription and model request is a socket, and the usual soft limit is 1,024.
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    # Importing the SDK takes too long for the first message to do it.
    traces.exporter()
    # A full collection would otherwise walk every imported module, and stall all streams while it did.
    gc.collect()
    gc.freeze()
    # At the default of 700, the heartbeats of idle subscriptions are enough to bring on full collections.
    gc.set_threshold(10_000)
