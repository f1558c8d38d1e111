"""Runs Formation under faults on loopback, and checks that nothing was lost, doubled or leaked."""

import argparse
import os
import pickle
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from apps.devstack.errors import DevstackError  # noqa: E402
from tests.chaos import faults, figures  # noqa: E402
from tests.chaos.campaign import run_campaign  # noqa: E402
from tests.chaos.checks import CHECKS  # noqa: E402
from tests.chaos.cluster import running_cluster  # noqa: E402

EXAMPLES_SHOWN = 5
# Past `--minutes`, for the last fault to end and for what is left to be gathered.
CLOSING_MINUTES = 10


def positive(text):
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_options():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=1, help="Fixes the faults' order and the users' plans (%(default)s).")
    add("--turns", type=positive, default=1000, help="Go on for at least this many turns (%(default)s).")
    add("--faults", type=positive, default=100, help="And at least this many faults (%(default)s).")
    add(
        "--users",
        type=positive,
        default=12,
        help="Conversations at once, with two readers each (%(default)s).",
    )
    add(
        "--minutes",
        type=positive,
        default=30,
        help="After this long, check what there is and fail (%(default)s).",
    )
    add("--proxied", action="store_true", help="Through PgBouncer with hints off, and behind nginx.")
    add(
        "--skip", nargs="+", default=[], choices=faults.NAMES, metavar="FAULT", help="Leave out: %(choices)s."
    )
    return parser.parse_args()


def lines_of(reading, record):
    """A record that one check cannot read must not cost the others' verdicts."""
    try:
        return list(reading(record))
    except Exception:
        return [traceback.format_exc()]


def main():
    options = parse_options()
    started = time.monotonic()

    def report(line):
        print(f"{time.monotonic() - started:6.1f} s  {line}", file=sys.stderr, flush=True)

    # As exceptions, so that every process is stopped on the way out.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Failed: not done in {options.minutes} minutes."))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    signal.alarm((options.minutes + CLOSING_MINUTES) * 60)
    folder = Path(tempfile.mkdtemp(prefix="formation-chaos-"))
    report(f"The logs are in {folder}, which is kept if the campaign fails.")
    with running_cluster(folder, proxied=options.proxied) as cluster:
        record = run_campaign(cluster, options, report)
    signal.alarm(0)

    print(
        f"Seed {options.seed}, {time.monotonic() - started:.0f} s",
        *lines_of(figures.describe, record),
        sep="\n",
    )
    broken = {check.__name__: lines_of(check, record) for check in CHECKS}
    for name, violations in broken.items():
        print(f"FAILED {name}: {len(violations)}" if violations else f"ok     {name}")
        for violation in violations[:EXAMPLES_SHOWN]:
            print(f"         {violation}")
    if any(broken.values()):
        (folder / "record.pickle").write_bytes(pickle.dumps(record))
        sys.exit(1)
    shutil.rmtree(folder)


try:
    main()
except DevstackError as error:
    sys.exit(str(error))
except KeyboardInterrupt:
    sys.exit(130)
