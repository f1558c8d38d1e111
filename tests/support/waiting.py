import time

# Generous, because it is only ever reached by a failing test.
PATIENCE = 45


def eventually(condition, *, timeout=PATIENCE):
    """Wait until `condition()` is truthy, and return its value."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < timeout, f"still {value!r} after {timeout} s"
        # Asking takes the processor from whatever is waited for.
        time.sleep(0.02 if waited < 1 else 0.1)
    return value
