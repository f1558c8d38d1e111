import time

# Generous, because it is only ever reached by a failing test.
PATIENCE = 45


def eventually(condition, *, timeout=PATIENCE):
    """Wait until `condition()` is truthy, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {timeout} s"
        time.sleep(0.02)
    return value
