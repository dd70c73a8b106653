"""What branches.py and cache_misses.py share: stalls that depend on the program's data.

The simulator takes every branch as predicted and every load as a hit. That is sound for a loop that
counts through arrays, and can be ten times out for one that branches on what it loads, or jumps
about in memory. The machine code shows which instructions are at risk, though not how often they
will stall. So each kind gets a flag, and a second figure for the bad case: branches that go either
way at random, or loads that all go to main memory. The truth lies between the two figures, and only
a recording of a run can say where.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from llvmplug.analysis.explain.trial import Trial
from llvmplug.analysis.results import Finding
from llvmplug.machine.model import CpuModel

RENAME_TO_EXECUTION = 2  # cycles that the simulated pipeline takes after a refill


class StallCosts(NamedTuple):
    """What a stall costs on one CPU."""

    misprediction: float  # cycles from a branch's execution until the right path has caught up
    memory_latency: float  # cycles
    misses_in_flight: int


@cache
def stall_costs(model: CpuModel) -> StallCosts:
    """From the figures that a recorded run of this CPU would be simulated with."""
    from llvmplug.machine.memory.facts import surroundings_of  # 15 ms, and most loops never stall

    figures = surroundings_of(model.cpu, model.in_order).figures
    memory = figures["memory"]
    misprediction = figures["branches"]["refill"] + RENAME_TO_EXECUTION
    return StallCosts(misprediction, memory["latency"], memory["in_flight"])


class Stalls(NamedTuple):
    """The risks of one kind in a loop, and its cycles an iteration if they all come true."""

    flags: tuple[Finding, ...] = ()
    cycles: float | None = None


def moving_loads(trial: Trial) -> set[int]:
    """The instructions that load the loop's data: those whose address does not stand still."""
    motion = trial.motion
    moving = [*motion.irregular, *(touch for stream in motion.streams for touch in stream.touches)]
    return {touch.place for touch in moving if touch.access.loads}


def reached_from(
    trial: Trial, sources: set[int], passes: Callable[[int], bool] = lambda place: True
) -> set[int]:
    """`sources`, and the instructions that use their results, as far as each `passes` them on."""
    users = trial.data_users
    queue = list(filter(passes, sources))
    reached = set(queue)
    for place in queue:
        for user in users.get(place, ()):
            if user not in reached and passes(user):
                reached.add(user)
                queue.append(user)
    return reached
