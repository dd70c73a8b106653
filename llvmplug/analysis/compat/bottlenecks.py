"""llvm-mca's bottleneck analysis, from the simulator's counts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from llvmplug.analysis.compat.critical_sequence import Link, WaitGraph
from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.bottlenecks import PRESSED_CYCLES, WAIT_LINK
from llvmplug.machine.shared.records import LinkCause


class Bottlenecks(NamedTuple):
    """In how many cycles the back end took in more than it issued, by cause."""

    cycles: int
    # Whether dispatch ever stalled. If not, llvm-mca counts nothing as a bottleneck.
    stalled: bool
    pressure: int
    resources: int
    data: int
    registers: int
    memory: int
    by_resource: Mapping[str, int]
    sequence: tuple[Link, ...]


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield mask & -mask
        mask &= mask - 1


def _by_resource(cycles_by_bit: Sequence[int], model: CpuModel) -> dict[str, int]:
    """A resource's own bit is the highest of its mask. A group's others are its members'."""
    owners = {1 << resource.mask.bit_length() >> 1: resource for resource in model.resources}
    counts: Counter[str] = Counter()
    for bit, resource in owners.items():
        if bit and (cycles := cycles_by_bit[bit.bit_length() - 1]):
            for member in _bits(resource.mask ^ bit or bit):
                counts[owners[member].name] += cycles
    return {r.name: counts[r.name] for r in model.resources if r.name in counts}


def read_bottlenecks(
    arrays: Sequence[bytes], model: CpuModel, size: int, iterations: int, cycles: int
) -> Bottlenecks:
    """Those of `size` instructions that ran for `cycles`, from what `Runnable.counts` gave."""
    pressed, by_resource, links = arrays
    counts, graph = PRESSED_CYCLES.at(pressed), WaitGraph(size)
    for producer, consumer, cause, subject, cost, frequency, _ in WAIT_LINK.each(links):
        graph.add(Link(producer, consumer, LinkCause(cause), subject, cost, frequency))
    return Bottlenecks(
        cycles=cycles,
        stalled=counts.pop("stalls") > 0,
        **counts,
        by_resource=_by_resource(memoryview(by_resource).cast("q"), model),
        sequence=graph.costliest_chain(iterations),
    )
