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
NO_FEED = (
    "This conversation has no feed for this actor. It is shared, and its replies come by webhook, "
    "or it is not theirs to read."
)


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
    # Runs are in the order of their messages, so an earlier run's will do for one that the feed lacks.
    for run in state["runs"]:
        if run["messageId"] in shown:
            break
        if not is_finished(run):
            return await _live_window(link, limit * 2)
    return state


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


async def answers(link: Link, run_id: str | None) -> AsyncGenerator[Outcome[Answer]]:
    """Ends by itself only after it has yielded the run in a finished state."""
    if run_id is None:
        why = "There is no run, because the conversation is paused. A person answers this message."
        yield ExpectedError(FormationError("conversation_paused", why, 409))
        return
    last, is_empty = None, False
    for limit in (RECENT_MESSAGES, None):
        async with aclosing(states(link, limit)) as outcomes:
            async for outcome in outcomes:
                if not isinstance(outcome, Success):
                    yield outcome
                    return
                run = find(outcome.value["runs"], run_id)
                if not run:
                    is_empty = not outcome.value["sequence"]
                    break
                answer = answer_of(outcome.value, run)
                if is_finished(run) and not answer.message and outcome.value.get("hasMore"):
                    break
                if answer != last:
                    last = answer
                    yield Success(answer)
                if is_finished(run):
                    return
    refused = await _refusal_of_feed(link) if is_empty else None
    yield ExpectedError(refused or FormationError("run_not_found", "This reader can see no such run.", 404))


async def _refusal_of_feed(link: Link) -> FormationError | None:
    """A conversation with no feed has the same snapshot as an empty one. Only subscribing tells them apart."""

    async def subscribe() -> None:
        async with link.open("stream", {"after_sequence": 0}):
            pass

    try:
        await link.retrying(subscribe)
    except FormationError as error:
        if error.code == "feed_unavailable":
            return FormationError(error.code, NO_FEED, error.status)
        return None if error.status == 410 else error
    return None
