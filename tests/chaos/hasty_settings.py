"""The product's settings, for a worker that takes a fifth of the time to notice an outage."""

from apps.runtime.worker import database_watch
from formation.settings import *  # noqa: F403

database_watch.PROBE_SECONDS /= 5
