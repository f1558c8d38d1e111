"""The workflows. They only keep time: Postgres says what a turn does next, and history holds nothing but ids.

Every run in a worker shares this module, so it keeps no state and imports no Django. Changing the order or the
kind of its commands breaks runs in flight, which tests/releases/test_replay.py catches.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import count

from temporalio import workflow
from temporalio.common import RetryPolicy

TURN = "formation.turn"
WAKE = "wake"
ADVANCE = "formation.advance"
ERASE_BODIES = "formation.erase_bodies"

# A killed worker is replaced within 15 s: this, a retry's delay, and a margin.
HEARTBEAT_TIMEOUT = timedelta(seconds=8)
# A step that is retried lost its worker or its database. The attempt ledger, not this, bounds model requests.
UNTIL_IT_WORKS = RetryPolicy(
    initial_interval=timedelta(milliseconds=250), maximum_interval=timedelta(seconds=3)
)


@dataclass(frozen=True)
class Step:
    run_id: str
    number: int


@dataclass(frozen=True)
class Next:
    done: bool = False
    wait_seconds: float = 0
    """The longest to wait before the next step. A signal ends the wait."""


NO_STEP = 0
"""As a workflow's first step: its run has already ended."""

DONE = Next(done=True)
CARRY_ON = Next()


@workflow.defn(name=TURN)
class TurnWorkflow:
    def __init__(self) -> None:
        self._woken = False

    @workflow.signal(name=WAKE)
    def wake(self) -> None:
        self._woken = True

    @workflow.run
    async def run(self, run_id: str, first_step: int = 1) -> None:
        if first_step == NO_STEP:
            return
        for number in count(first_step):
            self._woken = False
            following: Next = await workflow.execute_activity(
                ADVANCE,
                Step(run_id, number),
                result_type=Next,
                # Heartbeats tell of a lost worker. This only has to outlast a step's own deadlines at their
                # largest: 32 tool calls of a day each, approved one after another.
                start_to_close_timeout=timedelta(days=35),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=UNTIL_IT_WORKS,
            )
            if following.done:
                return
            if following.wait_seconds > 0:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self._woken, timeout=following.wait_seconds)


@workflow.defn(name="formation.retention")
class RetentionWorkflow:
    @workflow.run
    async def run(self) -> int:
        return await workflow.execute_activity(
            ERASE_BODIES,
            result_type=int,
            start_to_close_timeout=timedelta(hours=6),
            heartbeat_timeout=timedelta(minutes=2),
            retry_policy=RetryPolicy(maximum_attempts=3),
        )
