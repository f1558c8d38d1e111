"""Gives one worker more than it can do, and prints what that cost beside what it may."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from formation.process import prepare_to_serve  # noqa: E402
from tests.overload.loads import LOADS  # noqa: E402
from tests.support.provider import FakeProvider  # noqa: E402
from tests.support.stack import Stack  # noqa: E402

MINUTES_FOR_EACH = 10


def main():
    parser = argparse.ArgumentParser(prog="scripts/overload", description=__doc__)
    parser.add_argument("loads", nargs="*", default=list(LOADS), help=f"Default: all of {', '.join(LOADS)}.")
    names = parser.parse_args().loads
    if unknown := set(names) - set(LOADS):
        parser.error(f"no such load: {', '.join(unknown)}")
    prepare_to_serve()
    # As exceptions, so that every process is stopped on the way out.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Failed: not done in {MINUTES_FOR_EACH} minutes."))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Stopped."))
    all_met = True
    for name in names:
        signal.alarm(MINUTES_FOR_EACH * 60)
        with (
            tempfile.TemporaryDirectory() as folder,
            FakeProvider() as provider,
            Stack(Path(folder), FORMATION_LOG_LEVEL="INFO") as stack,
        ):
            stack.revive()
            for what, figure, most in LOADS[name](stack, provider):
                all_met &= most is None or figure <= most
                verdict = "" if most is None else f", at most {most}: {'met' if figure <= most else 'MISSED'}"
                print(f"{name}: {what}: {figure:.4g}{verdict}", flush=True)
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
