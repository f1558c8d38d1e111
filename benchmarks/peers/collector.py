"""Gives a peer's process the garbage collector's settings that Formation's processes have."""

import gc
import os


def collector_settings() -> dict[str, str]:
    """For a peer's environment. The benchmark's own process has been prepared as Formation's are."""
    return {"GC_THRESHOLDS": " ".join(map(str, gc.get_threshold()))}


def tune_collector() -> None:
    gc.collect()
    gc.freeze()
    gc.set_threshold(*map(int, os.environ["GC_THRESHOLDS"].split()))
