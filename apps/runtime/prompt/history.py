"""Fitting earlier exchanges into a budget of characters."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from apps.runtime.prompt.exchanges import Exchange
from apps.runtime.prompt.files import Files, ToldFile, media_in, media_size, words_for
from apps.runtime.prompt.wording import (
    CUT_SHORT,
    SHORTEST_TEXT,
    UNANSWERED,
    outcomes_of,
    paragraphs,
    record_of,
    shortened,
)

SHORTEST_RESULT = 400
# Rather than cut exchanges further than this, the oldest go.
SHORTEST_EXCHANGE = 6000


@dataclass(frozen=True, kw_only=True)
class HistoryCuts:
    """What to leave out. Later turns keep these while their history fits, so that their prompts start the same."""

    budget: int = 0
    """The model's `history_budget` when they were made."""
    floor: int = 0
    """The provider's filter refused some text before this position, so none of that is ever shown again."""
    media_from: int = 0
    """The oldest position whose images and PDFs are shown. It never moves back, as a provider may have refused one."""
    files_out: list[str] = field(default_factory=list)
    """The keys of later ones that a provider refused."""
    first: int = 0
    """The oldest position that is shown."""
    last: int = 0
    """The newest position when they were made. Later ones are shown whole."""
    result_cap: int | None = None
    exchange_cap: int | None = None
    last_cap: int | None = None
    squeezed_to: int | None = None
    """The history's room after the provider said that a prompt within the budget was too long."""
    summary_id: int | None = None
    summary_cap: int | None = None
    unsummarized: int = 0
    """The summary takes the place of all before this position."""

    @property
    def start(self) -> int:
        """The oldest position that any budget could show."""
        return max(self.floor, self.unsummarized)

    @property
    def since(self) -> int:
        return max(self.start, self.first)

    @property
    def reach(self) -> tuple[int, int, int | None]:
        """Cuts with the same reach need the same text from Postgres."""
        return self.since, self.last, self.result_cap

    def tell(self, exchange: Exchange) -> tuple[str, str]:
        """The user's message and the assistant's."""
        if exchange.position < self.last:
            return _within(exchange, self.exchange_cap, self.result_cap)
        return _within(exchange, self.last_cap if exchange.position == self.last else None, None)

    def size_of(self, exchanges: Iterable[Exchange]) -> int:
        return sum(_size(self.tell(exchange)) + self.media_size(exchange) for exchange in exchanges)

    def media_size(self, exchange: Exchange) -> int:
        return media_size(self.media_in(exchange.files, exchange.position).values())

    def media_in(self, files: Files, position: int) -> dict[str, ToldFile]:
        return media_in(files, position, without=self.files_out) if position >= self.media_from else {}

    def lasting(self) -> "HistoryCuts":
        """Without the cuts that are made afresh for each budget."""
        return HistoryCuts(
            floor=self.floor,
            media_from=self.media_from,
            files_out=self.files_out,
            summary_id=self.summary_id,
            unsummarized=self.unsummarized,
        )


def fit(newest_first: Iterable[Exchange], room: int, cuts: HistoryCuts) -> HistoryCuts:
    """Old images go, then old results and files shrink, then long exchanges lose their middles, then the oldest go."""
    shortest = _shortest(room)
    candidates, needed = [], 0
    for exchange in newest_first:
        candidates.append(exchange)
        needed += least_size(exchange, room)
        if needed > room:
            break
    if not candidates:
        return cuts
    # The next question may well be about the newest images, so those stay unless they would crowd the text.
    media_room = cuts.media_size(candidates[0])
    media_room = media_room if media_room <= room // 4 else 0
    complete = needed <= room
    if complete:
        media_room = max(media_room, room - sum(_size(_told(each, None, None)) for each in candidates))
    cuts = _without_old_media(candidates, media_room, cuts)
    cuts = _shortened(candidates, room - sum(map(cuts.media_size, candidates)), shortest, cuts)
    return _without_the_oldest(candidates, room, cuts, complete=complete)


def least_size(exchange: Exchange, room: int) -> int:
    """How far it shrinks before the oldest exchanges go."""
    return min(_size(_told(exchange, SHORTEST_RESULT, None)), max(_shortest(room), SHORTEST_TEXT))


def without_results(exchange: Exchange, text_cap: int) -> tuple[str, str]:
    """The user's message and the assistant's, with only the names and outcomes of the calls."""
    return _told(exchange, text_cap, text_cap, outcomes_only=True)


def _shortest(room: int) -> int:
    return min(SHORTEST_EXCHANGE, room // 4)


def _without_old_media(newest_first: Sequence[Exchange], room: int, cuts: HistoryCuts) -> HistoryCuts:
    for exchange in newest_first:
        room -= cuts.media_size(exchange)
        if room < 0:
            return replace(cuts, media_from=exchange.position + 1)
    return cuts


def _shortened(newest_first: Sequence[Exchange], room: int, shortest: int, cuts: HistoryCuts) -> HistoryCuts:
    newest, *older = newest_first
    newest_size = _size(_told(newest, None, None))

    def older_sizes(result_cap: int) -> list[int]:
        return [_size(_told(exchange, result_cap, None)) for exchange in older]

    result_cap = largest(SHORTEST_RESULT, room, lambda cap: newest_size + sum(older_sizes(cap)) <= room)
    sizes = older_sizes(result_cap)

    def last_cap(cap: int) -> int:
        # The next question is most likely about the newest exchange, so that one may take half of the room.
        return max(cap, room // 2)

    cap = largest(
        shortest, room, lambda cap: min(newest_size, last_cap(cap)) + sum(min(n, cap) for n in sizes) <= room
    )
    return replace(
        cuts, first=0, last=newest.position, result_cap=result_cap, exchange_cap=cap, last_cap=last_cap(cap)
    )


def _without_the_oldest(
    newest_first: Sequence[Exchange], room: int, cuts: HistoryCuts, *, complete: bool
) -> HistoryCuts:
    for exchange in newest_first:
        room -= cuts.size_of([exchange])
        if room < 0:
            return replace(cuts, first=exchange.position + 1)
    return cuts if complete else replace(cuts, first=newest_first[-1].position)


def largest(low: int, high: int, fits: Callable[[int], bool]) -> int:
    """The largest number up to `high` that fits, and `low` if none above it does."""
    return low + bisect_left(range(low + 1, high + 1), True, key=lambda number: not fits(number))


def _within(exchange: Exchange, cap: int | None, result_cap: int | None) -> tuple[str, str]:
    told = _told(exchange, result_cap, None)
    if cap is None or _size(told) <= cap:
        return told
    # In the order in which things give way. Each takes the cap that is being tried.
    ways: list[tuple[int, Callable[[int], tuple[str, str]]]] = [
        (SHORTEST_RESULT, lambda n: _told(exchange, min(n, result_cap or n), None)),
        (SHORTEST_TEXT, lambda n: _told(exchange, min(n, SHORTEST_RESULT), n)),
        (SHORTEST_TEXT, lambda n: _told(exchange, n, n, outcomes_only=True)),
    ]
    for shortest, way in ways:
        told = way(largest(shortest, cap, lambda n: _size(way(n)) <= cap))  # noqa: B023
        if _size(told) <= cap:
            break
    return told


def _told(
    exchange: Exchange, result_cap: int | None, text_cap: int | None, *, outcomes_only: bool = False
) -> tuple[str, str]:
    if outcomes_only:
        records = [outcomes_of((call.tool, call.status) for call in exchange.calls)]
    else:
        records = [record_of(call, result_cap=result_cap, text_cap=text_cap) for call in exchange.calls]
    asked = paragraphs(
        words_for(exchange.files, result_cap), shortened(exchange.question, text_cap), *records
    )
    if not exchange.reply.strip():
        return asked, UNANSWERED if exchange.was_asked else ""
    return asked, paragraphs(shortened(exchange.reply, text_cap), CUT_SHORT if exchange.cut_short else "")


def _size(told: tuple[str, str]) -> int:
    return len(told[0]) + len(told[1])
