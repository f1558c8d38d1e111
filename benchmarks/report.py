"""Each figure beside its target."""

from collections.abc import Iterator
from statistics import median

from benchmarks.peers.contenders import PEERS
from benchmarks.product import DAPHNE, NO_HINTS, STREAM_CODE, UVICORN

Runs = dict[str, dict[str, list[dict[str, float]]]]
"""Each run's figures, by row and then by contender."""
Medians = dict[str, dict[str, float]]
Target = tuple[str, float, float]
"""What must hold, the figure, and the most that it may be."""

BARE = "Bare workflow"
EMPTY, LONG, LARGE = "Empty database", "Long conversation", "Large database"


def medians(runs: Runs) -> dict[str, Medians]:
    return {
        row: {who: {name: median(run[name] for run in some) for name in some[0]} for who, some in by.items()}
        for row, by in runs.items()
    }


def _best_peer(row: Medians, name: str) -> float | None:
    return min((row[peer][name] for peer in PEERS if peer in row), default=None)


def _own_targets(name: str, who: str, rows: dict[str, Medians]) -> Iterator[Target]:
    row, ours = rows[name], rows[name][who]
    for rank, factor in {
        "one": [("p50", 1.25)],
        "many": [("p50", 0.2), ("p99", 0.2)],
        "readers": [("p99", 1)],
    }.get(name, []):
        if best := _best_peer(row, f"{rank} ms"):
            yield f"{rank} over the best peer's", ours[f"{rank} ms"] / best, factor
    if name == "one" and NO_HINTS in row:
        yield "p50 over ours with hints off", ours["p50 ms"] / row[NO_HINTS]["p50 ms"], 0.1
    if name == "readers" and "one" in rows:
        yield "queries over those for one reader", ours["queries"] / rows["one"][who]["queries"], 1.1
    if name == "idle":
        yield "KB each", ours["KB each"], 50
        yield "the process's share of a core, %", ours["web CPU %"], 20
        yield "threads added by the last nine tenths", ours["threads"] - ours["threads at a tenth"], 0
        yield "connections added by them", ours["connections"] - ours["connections at a tenth"], 0
    if name == "late":
        yield "a late delta's latency over an early one's", ours["late ms"] / ours["early ms"], 2
    if name == "snapshot":
        yield "time for ten times the messages, as a multiple", ours["long ms"] / ours["short ms"], 12
        yield "the same with a limit", ours["long, limit 50, ms"] / ours["short, limit 50, ms"], 1.5
        yield "another reader's p99 meanwhile, ms", ours["bystander p99 ms"], 100
    if name == "uploads":
        yield "another reader's p99 meanwhile, ms", ours["bystander p99 ms"], 100
        yield "MB added to the web process", ours["MB added"], 300
    if name == "start":
        ratio = ours["accepted to request ms"] / row[BARE]["start to activity ms"]
        yield "time over a bare workflow's start", ratio, 3
    if name == "turns":
        yield "bare workflows per turn, in the same time", row[BARE]["a second"] / ours["a second"], 3


def _targets(name: str, rows: dict[str, Medians]) -> Iterator[tuple[str, Target]]:
    row = rows[name]
    for who in row:
        if who in (DAPHNE, UVICORN):
            yield from ((who, target) for target in _own_targets(name, who, rows))
        elif who == STREAM_CODE:
            yield who, ("p50 over the default guard's", row[who]["p50 ms"] / row[DAPHNE]["p50 ms"], 1.1)
        elif who in (LONG, LARGE):
            ratio = row[who]["whole turn ms"] / row[EMPTY]["whole turn ms"]
            yield who, ("a turn's time over one in an empty database", ratio, 2)


def report(runs: Runs, titles: dict[str, str]) -> bool:
    """Returns whether every target that could be judged was met."""
    rows, all_met = medians(runs), True
    for name, title in titles.items():
        if name not in rows:
            continue
        columns = list(dict.fromkeys(column for figures in rows[name].values() for column in figures))
        print(f"\n## {title}\n\n| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
        for who, figures in rows[name].items():
            cells = (f"{figures[column]:,.1f}" if column in figures else "" for column in columns)
            print(f"| {who} | {' | '.join(cells)} |")
        print()
        for who, (claim, figure, most) in _targets(name, rows):
            all_met &= figure <= most
            print(f"- {'Met' if figure <= most else 'MISSED'}. {who}: {claim}: {figure:.2f}, at most {most}")
    return all_met
