"""The reconnect loop, and the two views built on it. Each is a source for `Scope.stream`."""

import itertools
import json
import math
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, cast

import httpx2

from .errors import FormationError
from .lifecycle import ExpectedError, Outcome, Success, logger
from .link import Link
from .state import Answer, Event, OutOfStep, State, answer_of, find, is_finished, reduce

# A subscription that lasted this long was working, even if nothing happened in it.
HEALTHY_SECONDS = 1
RECENT_MESSAGES = 20


@dataclass(frozen=True)
class Snapshot:
    """Replaces all that the subscriber knew."""

    state: State


async def updates(
    link: Link, cursor: int | None, limit: int | None
) -> AsyncGenerator[Outcome[Snapshot | Event]]:
    failures = 0
    while True:
        retry_after = None
        opened_at = math.inf
        try:
            if cursor is None:
                state = await _live_window(link, limit)
                cursor = state["sequence"]
                yield Success(Snapshot(state))
            async with (
                link.open("stream", {"after_sequence": cursor}) as response,
                _frames(response) as frames,
            ):
                opened_at = time.monotonic()
                async for frame in frames:
                    if frame.event == "resnapshot":
                        raise OutOfStep
                    if frame.event != "formation.event":
                        continue
                    event: Event = json.loads(frame.data)
                    if event["sequence"] <= cursor:
                        continue
                    if event["sequence"] != cursor + 1:
                        raise OutOfStep
                    cursor, failures = event["sequence"], 0
                    yield Success(event)
        except OutOfStep:
            cursor = None
        except FormationError as error:
            if error.status == 410:
                cursor = None
            elif error.transient:
                retry_after = error.retry_after
                logger.warning("Reconnecting to Formation after %r", error.__cause__ or error)
            else:
                yield ExpectedError(error)
                return
        if time.monotonic() - opened_at >= HEALTHY_SECONDS:
            failures = 0
        await link.back_off(failures, retry_after)
        failures += 1


def _frames(response: httpx2.Response) -> aclosing[AsyncGenerator[httpx2.ServerSentEvent]]:
    # No size limit: one event can carry a whole reply, and refusing it would only fetch it again.
    return aclosing(cast(Any, aiter(httpx2.EventSource(response, max_event_size=None))))


async def _live_window(link: Link, limit: int | None) -> State:
    """A snapshot that reaches back to every unanswered message, so that no later event lands outside it."""
    state: State = await link.json("snapshot", {"limit": limit})
    if not limit or not state.get("hasMore"):
        return state
    shown = {message["id"] for message in state["messages"]}
    whole = all(is_finished(run) or run["messageId"] in shown for run in state["runs"])
    return state if whole else await _live_window(link, limit * 2)


async def states(link: Link, limit: int | None) -> AsyncGenerator[Outcome[State]]:
    for failures in itertools.count():
        try:
            async with aclosing(updates(link, None, limit)) as outcomes:
                async for outcome in outcomes:
                    if not isinstance(outcome, Success):
                        yield outcome
                        return
                    match outcome.value:
                        case Snapshot():
                            state = outcome.value.state
                        case event:
                            state = reduce(state, event)
                    yield Success(state)
        except OutOfStep:
            await link.back_off(failures)


async def answers(link: Link, run_id: str) -> AsyncGenerator[Outcome[Answer]]:
    """Ends by itself only after it has yielded the run in a finished state."""
    last = None
    for limit in (RECENT_MESSAGES, None):
        async with aclosing(states(link, limit)) as outcomes:
            async for outcome in outcomes:
                if not isinstance(outcome, Success):
                    yield outcome
                    return
                run = find(outcome.value["runs"], run_id)
                if not run:
                    break
                answer = answer_of(outcome.value, run)
                if is_finished(run) and not answer.message and outcome.value.get("hasMore"):
                    break
                if answer != last:
                    last = answer
                    yield Success(answer)
                if is_finished(run):
                    return
    yield ExpectedError(FormationError("run_not_found", "This reader can see no such run.", 404))
