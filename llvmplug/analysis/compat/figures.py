"""The figures of a plain run: the summary, resource pressure and the timeline."""

import itertools
import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Lifetime, Simulation, Timing


class Summary(NamedTuple):
    """Totals over all iterations."""

    iterations: int
    instructions: int
    cycles: int
    micro_ops: int
    dispatch_width: int
    # Cycles an iteration if nothing but the width and the resources held it back.
    block_throughput: float


class Pressure(NamedTuple):
    """Cycles an iteration on each port."""

    by_instruction: Sequence[Sequence[float]]
    total: Sequence[float]


class Timeline(NamedTuple):
    """The first iterations, cut off at a cycle."""

    iterations: int
    # Those before the first that retires too late to be shown.
    lifetimes: tuple[Lifetime, ...]
    last_cycle: int
    # For each instruction and then for all: average cycles queued, ready, and waiting to retire.
    waits: tuple[tuple[float, ...], ...]


def summarize(model: CpuModel, run: Simulation, iterations: int, width: int) -> Summary:
    """The summary of `run`."""
    micro_ops = sum([timing.micro_ops for timing in run.timings])
    usage: dict[int, int] = {}
    for timing in run.timings:
        for resource, cycles in timing.net_resource_cycles:
            usage[resource] = usage.get(resource, 0) + cycles
    bounds = [cycles / model.resources[resource].units for resource, cycles in usage.items()]
    return Summary(
        iterations,
        len(run.timings) * iterations,
        run.total_cycles,
        micro_ops * iterations,
        width,
        max([micro_ops / width, *bounds]),
    )


def simulated_pressure(run: Simulation, iterations: int) -> Pressure:
    """The pressure that `run` saw. Totals are summed as whole cycles, so that they round alike."""
    columns = zip(*run.spread.by_instruction, strict=True)
    totals = [sum(round(share * iterations) for share in column) for column in columns]
    return Pressure(run.spread.by_instruction, [total / iterations for total in totals])


@cache
def _even_shares(model: CpuModel) -> tuple[int, list[list[tuple[int, int]]]]:
    """The parts that a cycle is cut into, so that all shares are whole, and for each resource how
    many of them go to each port. A group may list a member more than once."""
    ports: dict[int, list[int]] = {}
    for index, port in enumerate(model.ports):
        ports.setdefault(port.resource, []).append(index)
    groups = [resource.members or (index,) for index, resource in enumerate(model.resources)]
    divisors = [
        [(p, len(members) * len(ports[unit])) for unit in members for p in ports.get(unit, ())]
        for members in groups
    ]
    parts = math.lcm(*[divisor for each in divisors for _, divisor in each])
    return parts, [[(port, parts // divisor) for port, divisor in each] for each in divisors]


def even_pressure(model: CpuModel, timings: Sequence[Timing]) -> Pressure:
    """The pressure if each use of a group were spread evenly over its members."""
    parts, shares = _even_shares(model)
    rows = []
    for timing in timings:
        row = [0] * len(model.ports)
        for resource, cycles in timing.net_resource_cycles:
            for port, share in shares[resource]:
                row[port] += cycles * share
        rows.append(row)
    totals = [sum(column) / parts for column in zip(*rows, strict=True)]
    return Pressure([[cell / parts for cell in row] for row in rows], totals)


def cut_timeline(model: CpuModel, run: Simulation, most_cycles: int, width: int) -> Timeline:
    """The timeline of `run`, up to `most_cycles` cycles unless that is 0."""
    size = len(run.timings)
    cutoff = most_cycles or run.total_cycles
    dispatched, ready, issued, executed, retired, *_ = zip(*run.timeline, strict=True)
    moments = {0, *dispatched, *ready, *issued, *executed, *retired}
    retiring = [max(end - done - 1, 0) for done, end in zip(executed, retired, strict=True)]
    sums = []
    for place, timing in enumerate(run.timings):
        own = slice(place, None, size)
        if timing.micro_ops > width and not model.in_order:  # it takes cycles to dispatch
            spread = range(-(-timing.micro_ops // width))
            moments.update(first + cycle for first in dispatched[own] for cycle in spread)
        starts = sum(issued[own])
        sums.append((starts - sum(dispatched[own]), starts - sum(ready[own]), sum(retiring[own])))
    last_cycle = max([moment for moment in moments if moment < cutoff])
    executions = len(run.timeline) // size
    averages = [tuple(cycles / executions for cycles in waits) for waits in sums]
    averages.append(tuple(sum(column) / len(run.timeline) for column in zip(*sums, strict=True)))
    shown = tuple(itertools.takewhile(lambda life: life.retired < cutoff, run.timeline))
    return Timeline(executions, shown, last_cycle, tuple(averages))
