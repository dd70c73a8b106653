"""Finding the chains of dependencies that bound a loop or a block.

The instructions of a path form a graph, with an edge from each producer to each consumer. An edge
has a latency, and a distance: how many iterations lie between its ends. A cycle in that graph is a
recurrence, and no loop can run faster than a cycle's total latency over its total distance. So a
loop's bound is the cycle with the highest such ratio, and a block's is its longest path.
runtime/explain/chains.c finds the cycles.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from llvmplug.machine import _core
from llvmplug.machine.simulation import Dependency


class Chain(NamedTuple):
    """Dependencies that follow on from each other, and their cycles an iteration."""

    cycles: float
    links: tuple[Dependency, ...]
    # Every dependency of the recurrence whose slowest cycle this is.
    recurrence: tuple[Dependency, ...] = ()

    @property
    def instructions(self) -> tuple[int, ...]:
        """The indices of the instructions on it, in program order."""
        return tuple(sorted({end for link in self.links for end in (link.producer, link.consumer)}))

    @property
    def through_memory(self) -> bool:
        """Whether it passes from a store to a load."""
        return any(link.register is None for link in self.links)


def carried_chains(dependencies: Sequence[Dependency]) -> list[Chain]:
    """The slowest cycle of each recurrence, slowest first."""
    chains = _core.carried_chains(tuple(dependencies), Chain)
    return sorted(chains, key=lambda chain: (-chain.cycles, chain.links[0].producer))


def longest_path(
    dependencies: Sequence[Dependency], latencies: Sequence[int], leads: Sequence[int]
) -> Chain:
    """The longest chain within one pass, to the end of its last instruction.

    `leads` gives the part of each latency that passes before the instruction needs its operands.
    """
    start = defaultdict(int, {2 * place: lead for place, lead in enumerate(leads)})
    reached_by: dict[int, Dependency] = {}
    for link in sorted(dependencies, key=lambda link: (link.consumer, link.producer)):
        ready = start[_tail(link)] + link.latency
        if link.distance == 0 and link.producer < link.consumer and ready >= start[_head(link)]:
            start[_head(link)], reached_by[_head(link)] = ready, link
    ends = [start[2 * place] + latencies[place] - lead for place, lead in enumerate(leads)]
    cycles = max(ends)
    node = 2 * ends.index(cycles)
    links = []
    while node in reached_by:
        links.append(reached_by[node])
        node = _tail(links[-1])
    return Chain(cycles, tuple(reversed(links)))


# The address that an instruction writes back is a node of its own, apart from the data.
def _tail(link: Dependency) -> int:
    return 2 * link.producer + link.from_update


def _head(link: Dependency) -> int:
    return 2 * link.consumer + link.to_update
