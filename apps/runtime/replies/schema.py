"""Checking a reply against its agent's JSON Schema.

A pattern or a recursive reference can take exponential time, and `re` would hold up every stream in the worker while
it did. So a schema that has one is checked by this file as a program of its own, which is why it imports no app.
"""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from queue import Empty, SimpleQueue
from subprocess import DEVNULL, PIPE
from typing import Any, NoReturn

from jsonschema import Draft202012Validator, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

CPU_SECONDS = 3
_MAY_BE_SLOW = re.compile(r'"(?:pattern|patternProperties|\$\w*[rR]ef)":')

_idle_checkers: SimpleQueue[subprocess.Popen[str]] = SimpleQueue()


def find_mismatch(reply: str, schema: dict[str, Any]) -> str:
    """What the model must put right, or nothing."""
    if not _MAY_BE_SLOW.search(json.dumps(schema)):
        return _mismatch(reply, schema)
    checker = _take_checker()
    assert checker.stdin and checker.stdout
    print(json.dumps([reply, schema]), file=checker.stdin, flush=True)
    if answer := checker.stdout.readline():
        _idle_checkers.put(checker)
        return json.loads(answer)
    checker.communicate()
    if checker.returncode != -signal.SIGPROF:
        raise subprocess.CalledProcessError(checker.returncode, checker.args)
    return "Checking your reply against its JSON Schema took too long. Write shorter, simpler values."


def _take_checker() -> subprocess.Popen[str]:
    """Starting one costs more than all else in a turn, so they are kept. Each ends when this process does."""
    with suppress(Empty):
        while (checker := _idle_checkers.get_nowait()).poll() is not None:
            checker.communicate()
        return checker
    # -P keeps this file's neighbours from hiding the standard library's modules.
    command = [sys.executable, "-P", __file__]
    # A session of its own spares it the signal that asks a worker to finish its answers.
    return subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True, start_new_session=True
    )


def _mismatch(reply: str, schema: dict[str, Any]) -> str:
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    validator = validators.extend(dialect, {"uniqueItems": _unique_items})(
        # With `$schema` in it, a `$ref` to the root would switch back to the dialect's own validator.
        {keyword: value for keyword, value in schema.items() if keyword != "$schema"},
        # An empty registry fetches nothing.
        registry=Registry(),
    )
    try:
        value = json.loads(reply, parse_float=_number, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        return f"Your reply was not valid JSON ({error}). Write only the JSON, with no code fence."
    try:
        best = best_match(islice(validator.iter_errors(value), 20))
    except Unresolvable:
        return "The reply schema has a $ref that points outside it, so no reply can match."
    except (RecursionError, OverflowError):
        return "Your reply's JSON was nested too deeply, or held too large a number."
    if best is None:
        return ""
    # A message quotes the value first and names the broken rule last.
    return f"Your reply did not match its JSON Schema at {best.json_path[:200]}: {best.message[-500:]}"


def _number(written: str) -> float:
    """To JSON Schema, 1.0 and 1 are the same number."""
    value = float(written)
    return int(value) if value.is_integer() else value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _unique_items(validator: Any, unique: bool, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """The library's own check compares every pair of objects."""
    if unique and isinstance(instance, list):
        distinct = {json.dumps(item, sort_keys=True) for item in instance}
        if len(distinct) < len(instance):
            yield ValidationError("the array has repeated items")


if __name__ == "__main__":
    for question in sys.stdin:
        # The timer's signal ends the process.
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        print(json.dumps(_mismatch(*json.loads(question))), flush=True)
