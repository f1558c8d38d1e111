"""Reaching Postgres from an event loop without holding a thread or a connection between statements."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, LiteralString, ParamSpec, TypeVar

import django.db
import psycopg
from django.conf import settings
from psycopg_pool import AsyncConnectionPool

from formation.database.outages import Outage as Outage
from formation.database.outages import raise_if_outage, track

P = ParamSpec("P")
T = TypeVar("T")

OUTAGE_SECONDS = 120

_calls: set[asyncio.Future[Any]] = set()


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(settings.FORMATION_DATABASE_POOL_SIZE, thread_name_prefix="orm")


async def in_thread(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Run ORM code on a bounded set of threads. `sync_to_async` would queue every caller on a single one."""

    def work() -> T:
        try:
            return function(*args, **kwargs)
        finally:
            # Outside a request, nothing else hands this thread's connection back to the pool.
            django.db.connection.close()

    call = asyncio.get_running_loop().run_in_executor(_threads(), contextvars.copy_context().run, work)
    _calls.add(call)
    try:
        return await call
    finally:
        _calls.remove(call)


def calls_in_threads() -> int:
    """How many `in_thread` calls are running or waiting."""
    return len(_calls)


async def thread_is_free() -> None:
    """Waits behind all the ORM work that this process has queued, and for the event loop to come round."""
    await asyncio.get_running_loop().run_in_executor(_threads(), lambda: None)


async def persistently(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `in_thread`, but waits out a short outage. For recording what has happened and cannot be redone.

    A commit may succeed and still raise, so the function must be safe to repeat.
    """
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return await in_thread(function, *args, **kwargs)
        except Outage:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.25)


@cache
def _pool() -> AsyncConnectionPool:
    return AsyncConnectionPool(
        settings.DATABASE_URL,
        kwargs={**settings.FORMATION_CONNECTION_OPTIONS, "autocommit": True},
        open=False,
        **settings.FORMATION_POOL_OPTIONS,
    )


async def fetch(statement: LiteralString, parameters: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    """Run one statement, which must be safe to repeat, as its own transaction."""
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        return await _fetch(statement, parameters)
    finally:
        # The pool drops a cancellation that arrives with a connection, and psycopg one that arrives with an error.
        if task.cancelling() > cancellations:
            raise asyncio.CancelledError


async def _fetch(statement: LiteralString, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    pool = _pool()
    if pool.closed:
        await pool.open()
    # A restart of Postgres kills every pooled connection. Finding that out here saves a check on each use.
    attempts_left = pool.max_size
    while True:
        connection = None
        try:
            connection = await pool.getconn()
            track(connection)
            return await (await connection.execute(statement, parameters)).fetchall()
        except psycopg.Error as error:
            if not (connection and connection.broken and attempts_left):
                raise_if_outage(error, connection)
                raise
            attempts_left -= 1
        finally:
            if connection:
                await pool.putconn(connection)


async def close_pool() -> None:
    await _pool().close()
    _pool.cache_clear()
