"""Each figure beside its target."""

from collections.abc import Iterator

from benchmarks.peers.aegra import AEGRA, AEGRA_TWICE
from benchmarks.peers.contenders import PEERS
from benchmarks.product import DAPHNE, LABEL, NO_HINTS, REMARKS, STREAM_CODE, UVICORN
from benchmarks.spread import Spread

Runs = dict[str, dict[str, list[dict[str, float]]]]
"""Each run's figures, by row and then by contender."""
Row = dict[str, dict[str, Spread]]
Target = tuple[str, Spread, float]
"""What must hold, the figure, and the most that it may be."""

BARE = "Bare workflow"
EMPTY, LONG, LARGE = "Empty database", "Long conversation", "Large database"
EARLY, LATE = "Turn 30", "Turn 3,000"


JUDGED = (DAPHNE, UVICORN, REMARKS, LABEL)
RATE, USERS = "a second", "users"
MORE_IS_BETTER = {RATE: "rate", USERS: "users"}
# By row: the figures that are compared with the best peer's, and the most that ours may be as a multiple of it.
AGAINST_PEERS: dict[str, dict[str, tuple[float, ...]]] = {
    "first": {"first token ms": (1, 0.8), "last word ms": ()},
    "tool": {"first token ms": (), "last word ms": ()},
    "unneeded": {"first token ms": (1,)},
    "needed": {"first token ms": (1,)},
    "users": {USERS: (1 / 3,)},
    "short": {RATE: (1, 1 / 1.5), "CPU ms a turn": ()},
    "chat": {
        "first token p50 ms": (),
        "first token p99 ms": (0.2,),
        "lag p50 ms": (1,),
        "lag p99 ms": (),
        "MB": (),
    },
    "rush": {"first token p50 ms": (), "first token p99 ms": (1,), "lag p50 ms": ()},
    "one": {"p50 ms": (1.25,), "p99 ms": ()},
    "many": {"p50 ms": (0.2, 0.1), "p99 ms": (0.2, 0.1)},
    "readers": {"p50 ms": (), "p99 ms": (1,)},
}


def _spreads(runs: Runs) -> dict[str, Row]:
    return {
        row: {
            who: {name: Spread.of([run[name] for run in some]) for name in some[0]}
            for who, some in by.items()
        }
        for row, by in runs.items()
    }


def medians(runs: Runs) -> dict[str, dict[str, dict[str, float]]]:
    return {
        row: {who: {name: spread.median for name, spread in figures.items()} for who, figures in by.items()}
        for row, by in _spreads(runs).items()
    }


def _against_best_peer(name: str, who: str, row: Row) -> Iterator[tuple[str, str, Spread]]:
    """Each compared figure, the peer that is best at it, and a ratio that is under 1 if ours is better."""
    peers = [peer for peer in (*PEERS, AEGRA, AEGRA_TWICE) if peer in row]
    for figure in AGAINST_PEERS.get(name, {}) if peers and who in JUDGED else ():
        ours = row[who][figure]
        ratios = {
            peer: row[peer][figure] / ours if figure in MORE_IS_BETTER else ours / row[peer][figure]
            for peer in peers
        }
        best = max(ratios, key=lambda peer: ratios[peer].median)
        yield figure, best, ratios[best]


def _own_targets(name: str, who: str, rows: dict[str, Row]) -> Iterator[Target]:
    row, ours = rows[name], rows[name][who]
    for figure, _, ratio in _against_best_peer(name, who, row):
        more = MORE_IS_BETTER.get(figure)
        claim = f"the best peer's {more} over ours" if more else f"{figure} over the best peer's"
        yield from ((claim, ratio, most) for most in AGAINST_PEERS[name][figure])
    if name == "one" and NO_HINTS in row:
        yield "p50 over ours with hints off", ours["p50 ms"] / row[NO_HINTS]["p50 ms"], 0.1
    if name == "readers" and "one" in rows:
        yield "queries over those for one reader", ours["queries"] / rows["one"][who]["queries"], 1.1
    if name == "idle":
        yield "KB each", ours["KB each"], 50
        yield "the process's share of a core, %", ours["web CPU %"], 20
        yield "threads added by the last nine tenths", ours["threads"] - ours["threads at a tenth"], 0
        yield "connections added by them", ours["connections"] - ours["connections at a tenth"], 0
    if name == "trips":
        yield "round trips", ours["round trips"], 25
    if name == "late":
        yield "a late delta's latency over an early one's", ours["late ms"] / ours["early ms"], 2
    if name == "snapshot":
        yield "time for ten times the messages, as a multiple", ours["long ms"] / ours["short ms"], 12
        yield "the same with a limit", ours["long, limit 50, ms"] / ours["short, limit 50, ms"], 1.5
        yield "another reader's p99 meanwhile, ms", ours["bystander p99 ms"], 100
    if name == "uploads":
        yield "another reader's p99 meanwhile, ms", ours["bystander p99 ms"], 100
        yield "MB added to the web process", ours["MB added"], 300
    if name == "photos":
        yield "the worker's peak memory, MB", ours["worker's peak MB"], 500
        yield "failed runs", ours["failed runs"], 0
    if name == "import":
        yield "seconds", ours["seconds"], 60
        yield (
            "time for ten times the messages, as a multiple",
            ours["seconds"] / ours["seconds for a tenth"],
            12,
        )
        yield "another reader's p99 meanwhile, ms", ours["bystander p99 ms"], 100
    if name == "start":
        ratio = ours["accepted to request ms"] / row[BARE]["start to activity ms"]
        yield "time over a bare workflow's start", ratio, 3
    if name == "turns":
        yield "bare workflows per turn, in the same time", row[BARE]["a second"] / ours["a second"], 3


def _targets(name: str, rows: dict[str, Row]) -> Iterator[tuple[str, Target]]:
    row = rows[name]
    for who in row:
        if who in JUDGED:
            yield from ((who, target) for target in _own_targets(name, who, rows))
        elif who == STREAM_CODE:
            yield who, ("p50 over the default guard's", row[who]["p50 ms"] / row[DAPHNE]["p50 ms"], 1.1)
        elif who == LATE:
            yield (
                who,
                (
                    "a turn's time over an early one's",
                    row[who]["whole turn ms"] / row[EARLY]["whole turn ms"],
                    1.5,
                ),
            )
        elif who in (LONG, LARGE):
            ratio = row[who]["whole turn ms"] / row[EMPTY]["whole turn ms"]
            yield who, ("a turn's time over one in an empty database", ratio, 2)


def _print_table(row: Row) -> None:
    """Figures run down the page, as there are more of them than of contenders."""
    print(f"| | {' | '.join(row)} |\n{'|---' * (len(row) + 1)}|")
    for name in dict.fromkeys(name for figures in row.values() for name in figures):
        cells = (f"{figures[name]:,.1f}" if name in figures else "" for figures in row.values())
        print(f"| {name} | {' | '.join(cells)} |")


def _standing(ratio: Spread) -> str:
    return "Tie" if ratio.spans(1) else "Ahead" if ratio.median < 1 else "Behind"


def report(runs: Runs, titles: dict[str, str]) -> bool:
    """Returns whether every target that could be judged was met."""
    rows, all_met = _spreads(runs), True
    print("Each figure is the median of its runs, then their range if they differ. Ranges that overlap tie.")
    for name, title in titles.items():
        if name not in rows:
            continue
        print(f"\n## {title}\n")
        _print_table(rows[name])
        print()
        for who in rows[name]:
            for compared, peer, ratio in _against_best_peer(name, who, rows[name]):
                print(f"- {_standing(ratio)}. {who} against {peer}: {compared}")
        for who, (claim, figure, most) in _targets(name, rows):
            met = figure.median <= most
            all_met &= met
            doubt = ", but within the spread" if figure.low <= most < figure.high else ""
            print(f"- {'Met' if met else 'MISSED'}{doubt}. {who}: {claim}: {figure:.2f}, at most {most:.3g}")
    return all_met
