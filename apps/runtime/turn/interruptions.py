"""The two ways in which a step ends before it has asked the model."""


class MustWait(Exception):
    """The run waits for a decision, a retry's time or the rest of an album. A signal ends the wait early."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class RunFailed(Exception):
    """The run cannot go on. The step ends it with this `RunError`."""

    def __init__(self, error: str, *, reason: str = "") -> None:
        self.error = error
        self.reason = reason
