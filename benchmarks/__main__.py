"""Measure Formation beside its peers, and print each figure beside its target. All traffic stays on loopback."""

import argparse
import asyncio
import gc
import json
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from apps.devstack.errors import DevstackError
from apps.devstack.services import POSTGRES_SETTINGS, Postgres
from benchmarks import streams
from benchmarks.load import Failed, Provider
from benchmarks.machine import Machine, run
from benchmarks.peers.contenders import installed
from benchmarks.product import formation
from benchmarks.report import medians, report
from benchmarks.suite import ROWS, WHOLE_TURNS, Suite
from formation.process import prepare_to_serve

WHOLE = "whole"
SOAK = "soak"
SOAK_MINUTES = 10
SOAK_ANSWERS = 20


def parse_arguments() -> argparse.Namespace:
    titles = {
        WHOLE: f"Short for {' '.join(WHOLE_TURNS)}",
        **ROWS,
        SOAK: f"The journal's size over {SOAK_MINUTES} minutes",
    }
    listed = "\n".join(f"  {name:10}{title}" for name, title in titles.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"rows:\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "rows", nargs="*", default=list(ROWS), metavar="ROW", help=f"Default: all but {SOAK}."
    )
    parser.add_argument(
        "--runs", type=int, default=3, help="Report the median and range of this many. Default: 3."
    )
    parser.add_argument(
        "--scale", type=float, default=1, help="Shrink the work, as by 0.05 for a quick look."
    )
    parser.add_argument("--without", nargs="+", default=[], metavar="ROW", help="Leave these rows out.")
    parser.add_argument("--no-peers", action="store_true", help="Measure Formation alone.")
    parser.add_argument(
        "--data", type=Path, help="Keep logs, runs.json and the large database in this folder."
    )
    parser.add_argument(
        "--plot", type=Path, help="Draw the streaming rows that have peers into this SVG file."
    )
    options = parser.parse_args()
    if unknown := {*options.rows, *options.without} - set(titles):
        parser.error(f"no such row: {', '.join(unknown)}")
    if options.runs < 1 or not 0 < options.scale <= 1:
        parser.error("--runs must be at least 1, and --scale above 0 and at most 1")
    for rows in (options.rows, options.without):
        if WHOLE in rows:
            rows += WHOLE_TURNS
    options.rows = [row for row in options.rows if row not in options.without]
    return options


async def measure(options: argparse.Namespace, folder: Path) -> bool:
    # django-eventstream holds a connection for each reader.
    POSTGRES_SETTINGS["max_connections"] = "300"
    provider = Provider()
    await provider.start()
    with Postgres(folder / "postgres") as postgres:
        # Shorter than any server keeps an idle connection, so that no request meets one as it closes.
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(keepalive_timeout=2)) as http:
            machine = Machine(folder, postgres, provider, http)
            suite = Suite(machine, options.rows, options.runs, options.scale)
            await suite.run(with_peers=not options.no_peers)
            if SOAK in options.rows:
                with formation(machine) as product:
                    print(*await streams.soak(product, SOAK_MINUTES * options.scale, SOAK_ANSWERS), sep="\n")
    all_met = report(suite.runs, ROWS)
    if options.plot:
        figures = {ROWS[row]: by_contender for row, by_contender in medians(suite.runs).items()}
        run(installed() / "bin/python", "-m", "benchmarks.peers.plot", json.dumps(figures), options.plot)
    return all_met


def main() -> None:
    options = parse_arguments()
    # The children inherit the higher limit on open files.
    prepare_to_serve()
    # A collection in the load generator would count as latency. It collects between runs.
    gc.disable()
    with nullcontext(options.data) if options.data else TemporaryDirectory() as folder:
        try:
            all_met = asyncio.run(measure(options, Path(folder).resolve()))
        except (Failed, DevstackError) as error:
            sys.exit(str(error))
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
