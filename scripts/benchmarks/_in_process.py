"""Timing a call in this process."""

import gc
import time
from collections.abc import Callable

from benchmarks.harness import Usage


def mean_time(work: Callable[[], object], repeat: int) -> Usage:
    """The mean of `repeat` runs, each with the freeing of its garbage."""
    gc.collect()
    gc.freeze()  # What this process held before is no cost of the work.
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(repeat):
        work()
        gc.collect()
    usage = Usage((time.process_time() - cpu) / repeat, (time.perf_counter() - wall) / repeat)
    gc.unfreeze()
    return usage
