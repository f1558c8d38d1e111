"""Background loops outlast their errors, as the answers in flight would end with the process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from formation.database import Outage

logger = logging.getLogger(__name__)


@contextmanager
def next_round_retries(work: str) -> Iterator[None]:
    try:
        yield
    except Outage:
        logger.debug("%s waits for Postgres", work)
    except Exception:
        logger.exception("%s failed, and will be tried again", work)
