import copy
import functools
import json

import pytest

from formation_client import OutOfStep, reduce
from tests.clients.node import CLIENTS

CASES = json.loads((CLIENTS / "reducer-cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_reducer_passes_the_shared_cases_and_changes_no_input(case):
    given = copy.deepcopy(case)
    try:
        after = functools.reduce(reduce, given["events"], given["before"])
    except OutOfStep:
        after = "out of step"
    assert after == case["after"]
    assert given == case
