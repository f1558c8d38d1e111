"""One short round of the campaign. Most of the slow faults that it skips have tests of their own."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.chaos.checks import CHECKS
from tests.chaos.faults import NAMES

SLOW = [
    *("rolling_deploy", "pause_worker", "stop_temporal", "stall_provider", "kill_in_removal", "kill_in_edit"),
    *("read_only_postgres", "close_relay", "hang_relay", "flood", "time_out_statements", "wipe_temporal"),
    "time_out_locks",
]


@pytest.mark.timeout(400)
def test_a_short_campaign_loses_doubles_and_leaks_nothing():
    options = ["--turns", "20", "--faults", "10", "--users", "3", "--minutes", "6", "--skip", *SLOW]
    campaign = subprocess.run(
        [sys.executable, "-m", "tests.chaos", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert campaign.returncode == 0, campaign.stdout + campaign.stderr
    lines = campaign.stdout.splitlines()
    assert [line.split()[1] for line in lines if line.startswith("ok")] == [each.__name__ for each in CHECKS]
    [struck] = [line for line in lines if line.startswith("Faults:")]
    assert [name for name in NAMES if name not in struck and name not in SLOW] == []
