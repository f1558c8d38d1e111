"""How a fault waits for its moment."""

import queue
import time
from contextlib import contextmanager, suppress

from tests.chaos.clients import PATIENCE, GaveUp
from tests.chaos.model import Mishap, Pause


def strike(fault):
    fault.struck_at = time.monotonic()


def disturb(campaign, fault, step, *, among=None):
    """Put a step into the next streamed answer, and return that request."""
    mishap = Mishap([step], among)
    while True:
        campaign.model.mishaps.append(mishap)
        # The request that takes it may be cut short by another fault before it gets there.
        with suppress(queue.Empty):
            request = mishap.victim.get(timeout=20)
            fault.turn = request.turn
            return request
        campaign.model.withdraw(mishap)
        if time.monotonic() > fault.started_at + PATIENCE:
            raise GaveUp(f"No answer was streamed for {PATIENCE} s.")


@contextmanager
def mid_answer(campaign, fault):
    """Hold an answer to an app open after its first words, until the block ends."""
    pause = Pause(PATIENCE)
    try:
        request = disturb(campaign, fault, pause, among=campaign.session_of)
        yield campaign.session_of[request.turn], request
    finally:
        pause.open()


@contextmanager
def trapped(relays, trap):
    """Gives whether the trap sprang."""
    for relay in relays:
        relay.trap = trap
    try:
        yield trap.sprung.wait(20)
    finally:
        for relay in relays:
            relay.trap = None
        trap.released.set()
