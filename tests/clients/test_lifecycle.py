import asyncio
from dataclasses import dataclass, field

import pytest

from formation_client import Cancelled, ExpectedError, Scope, Success, UnexpectedFailure

BUG = RuntimeError("bug")


async def settle():
    for _ in range(20):
        await asyncio.sleep(0)


async def fail():
    raise BUG


async def collect(stream):
    return [outcome async for outcome in stream]


@dataclass
class Probe:
    """A source that yields `outcomes`, then ends or waits for good, and counts all that happens to it."""

    outcomes: list
    endless: bool = False
    clean_up: object = lambda: asyncio.sleep(0)
    starts: int = 0
    pulls: int = 0
    cleanups: int = 0

    async def __call__(self):
        self.starts += 1
        try:
            for outcome in self.outcomes:
                self.pulls += 1
                if outcome is BUG:
                    raise BUG
                yield outcome
            if self.endless:
                await asyncio.Event().wait()
        finally:
            await self.clean_up()
            self.cleanups += 1


@dataclass
class World:
    source: object
    failures: list = field(default_factory=list)

    def __post_init__(self):
        self.abort, self.scope_abort = asyncio.Event(), asyncio.Event()
        self.root = Scope(on_failure=self.failures.append)
        self.scope = Scope(parent=self.root, abort=self.scope_abort)
        self.stream = self.scope.stream(self.source, abort=self.abort)

    async def close(self, closer):
        match closer:
            case "aclose":
                await self.stream.aclose()
            case "disposal":
                async with self.stream:
                    pass
            case "abort" | "scope_abort":
                getattr(self, closer).set()
            case "scope" | "root":
                await getattr(self, closer).aclose()

    def read(self):
        return asyncio.ensure_future(anext(self.stream, None))


CLOSERS = ["aclose", "disposal", "abort", "scope_abort", "scope", "root"]
every_closer = pytest.mark.parametrize("closer", CLOSERS)


async def test_a_stream_is_cold_and_unowned_until_the_first_read():
    world = World(probe := Probe([Success(1)]))
    outcomes = aiter(world.stream)
    await settle()
    assert (probe.starts, world.scope.size) == (0, 0)
    await anext(outcomes)
    assert (probe.starts, world.scope.size) == (1, 1)


async def test_each_call_makes_an_independent_stream():
    probe, scope = Probe([Success(1), Success(2)]), Scope()
    both = await asyncio.gather(collect(scope.stream(probe)), collect(scope.stream(probe)))
    assert both == [[Success(1), Success(2)]] * 2
    assert probe.starts == 2


async def test_a_stream_can_be_iterated_only_once():
    world = World(Probe([Success(1)]))
    await collect(world.stream)
    with pytest.raises(RuntimeError, match="only once"):
        await collect(world.stream)


async def test_a_concurrent_read_is_rejected_and_the_first_is_unharmed():
    world = World(Probe([Success(1)]))
    first, second = world.read(), world.read()
    with pytest.raises(RuntimeError, match="one consumer"):
        await second
    assert await first == Success(1)


async def test_the_source_is_asked_for_one_outcome_per_read_and_none_ahead():
    world = World(probe := Probe([Success(1), Success(2), Success(3)]))
    for pulls in (1, 2):
        await world.read()
        await settle()
        assert probe.pulls == pulls


async def test_a_natural_end_has_no_terminal_outcome_and_leaves_nothing_running():
    world = World(probe := Probe([Success(1), Success(2)]))
    assert await collect(world.stream) == [Success(1), Success(2)]
    assert (probe.cleanups, world.scope.size) == (1, 0)
    await settle()
    assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize("terminal", [ExpectedError(KeyError()), UnexpectedFailure(BUG), Cancelled()])
async def test_a_terminal_outcome_closes_the_source_with_no_further_read(terminal):
    world = World(probe := Probe([terminal, Success("unseen")]))
    assert await world.read() == terminal
    await settle()
    assert (probe.pulls, probe.cleanups, world.scope.size) == (1, 1, 0)
    assert await world.read() is None


def fails_to_start():
    raise BUG


@pytest.mark.parametrize("source", [fails_to_start, Probe([BUG])])
async def test_a_source_that_raises_gives_an_unexpected_failure_reported_once(source):
    world = World(source)
    [failure] = await collect(world.stream)
    assert (failure.cause, world.failures, world.scope.size) == (BUG, [failure], 0)


async def test_a_diagnostic_hook_that_raises_changes_no_outcome():
    [failure] = await collect(Scope(on_failure=lambda failure: 1 / 0).stream(Probe([BUG])))
    assert failure.cause is BUG


async def test_break_cleans_up_once():
    world = World(probe := Probe([Success(1), Success(2)]))
    async for _ in world.stream:
        break
    await settle()
    assert (probe.pulls, probe.cleanups, world.scope.size) == (1, 1, 0)


async def test_cancelling_the_reading_task_cleans_up_before_it_ends():
    world = World(probe := Probe([], endless=True))
    read = world.read()
    await settle()
    read.cancel()
    with pytest.raises(asyncio.CancelledError):
        await read
    assert (probe.cleanups, world.scope.size) == (1, 0)


@every_closer
async def test_closed_before_it_starts_a_stream_ends_without_running_its_source(closer):
    world = World(probe := Probe([Success(1)]))
    await world.close(closer)
    assert await collect(world.stream) == []
    assert (probe.starts, world.scope.size) == (0, 0)


@every_closer
async def test_closed_during_a_read_a_stream_is_cancelled_and_cleans_up_once(closer):
    world = World(probe := Probe([], endless=True))
    read = world.read()
    await settle()
    await world.close(closer)
    assert [await read, await world.read()] == [Cancelled(), None]
    assert (probe.cleanups, world.scope.size, world.failures) == (1, 0, [])


@every_closer
async def test_closed_between_reads_a_stream_cleans_up_without_being_read_again(closer):
    world = World(probe := Probe([Success(1), Success(2)]))
    await world.read()
    await world.close(closer)
    await settle()
    assert (probe.pulls, probe.cleanups, world.scope.size) == (1, 1, 0)
    assert await collect(world.stream) == ([] if closer in ("aclose", "disposal") else [Cancelled()])


@every_closer
async def test_a_close_that_races_the_start_cleans_up_whatever_started(closer):
    started = set()
    for head_start in range(1, 6):
        world = World(probe := Probe([], endless=True))
        read = world.read()
        for _ in range(head_start):
            await asyncio.sleep(0)
        await world.close(closer)
        assert [await read, await world.read()] == [Cancelled(), None]
        assert (probe.cleanups, world.scope.size) == (probe.starts, 0)
        started.add(probe.starts)
    assert 1 in started


@pytest.mark.parametrize("closer", CLOSERS[:-1])
async def test_closing_a_stream_leaves_its_siblings_alone(closer):
    world = World(Probe([Success(1)], endless=True))
    home = Scope(parent=world.root) if "scope" in closer else world.scope
    sibling = home.stream(Probe([Success(1), Success(2)]))
    await asyncio.gather(world.read(), anext(sibling))
    await world.close(closer)
    await settle()
    assert await collect(sibling) == [Success(2)]


async def test_ownership_is_recorded_before_the_source_runs():
    scope = Scope()
    assert await collect(scope.stream(lambda: Probe([Success(scope.size)])())) == [Success(1)]


async def test_a_scope_opened_on_a_closed_root_starts_nothing():
    root, probe = Scope(), Probe([Success(1)])
    await root.aclose()
    assert await collect(Scope(parent=root).stream(probe)) == []
    assert (probe.starts, root.size) == (0, 0)


async def test_concurrent_closes_all_wait_for_one_clean_up_which_none_can_interrupt():
    finish = asyncio.Event()
    world = World(probe := Probe([Success(1)], clean_up=finish.wait))
    await world.read()
    impatient, *closes = [
        asyncio.create_task(world.close(each)) for each in ("root", "aclose", "scope", "root")
    ]
    await settle()
    impatient.cancel()
    await settle()
    assert not any(close.done() for close in closes)
    finish.set()
    await asyncio.gather(*closes)
    assert (probe.cleanups, world.root.size) == (1, 0)


async def test_a_close_waits_for_a_source_that_ignores_cancellation():
    work = asyncio.Event()

    async def stubborn():
        try:
            await work.wait()
        except asyncio.CancelledError:
            await work.wait()
        yield Success("too late")

    world = World(stubborn)
    read = world.read()
    await settle()
    closed = asyncio.create_task(world.root.aclose())
    await settle()
    assert not closed.done()
    work.set()
    await closed
    assert await read == Cancelled()


@pytest.mark.parametrize("reading", [False, True])
@pytest.mark.parametrize("closer", ["aclose", "disposal", "scope", "root"])
async def test_a_failed_clean_up_is_raised_by_the_close(closer, reading):
    world = World(Probe([Success(1)], endless=True, clean_up=fail))
    await world.read()
    if reading:
        world.read()
    await settle()
    with pytest.raises(RuntimeError, match="bug"):
        await world.close(closer)
    assert (world.scope.size, world.failures) == (0, [])


async def test_failed_clean_ups_do_not_keep_an_owner_from_closing_the_rest():
    root, sound = Scope(), Probe([Success(1)])
    for probe in (Probe([Success(1)], clean_up=fail), Probe([Success(1)], clean_up=fail), sound):
        await anext(root.stream(probe))
    with pytest.raises(ExceptionGroup) as raised:
        await root.aclose()
    assert (raised.value.exceptions, sound.cleanups, root.size) == ((BUG, BUG), 1, 0)


async def test_a_stream_built_on_another_passes_cancellation_through():
    inner = Probe([Success(1)], endless=True)
    world = World(lambda: world.scope.stream(inner))
    assert await world.read() == Success(1)
    read = world.read()
    await settle()
    world.abort.set()
    assert [await read, await world.read()] == [Cancelled(), None]
    assert (inner.cleanups, world.scope.size) == (1, 0)


async def test_a_failure_that_passes_through_another_stream_is_reported_only_at_its_origin():
    world = World(lambda: world.scope.stream(Probe([BUG])))
    [failure] = await collect(world.stream)
    assert world.failures == [failure]
