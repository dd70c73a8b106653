"""The costliest chain of waits in a run, chosen as llvm-mca chooses it.

The graph has three copies of the region, so that a chain can enter from the iteration before and
leave into the one after without a cycle. Node `copy * size + index` is an instruction of a copy.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from llvmplug.machine.shared.records import LinkCause

# An edge seen in no more than this share of the iterations is noise.
_RARE = 0.10


class Link(NamedTuple):
    """An edge between two nodes. `subject` is a register's number, a resource's mask, or 0."""

    source: int
    target: int
    cause: LinkCause
    subject: int
    cost: int
    frequency: int


class WaitGraph:
    """Gathers the waits of a run."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._links: defaultdict[int, list[Link]] = defaultdict(list)

    def add(self, waits: Link) -> None:
        """Put among the copies a link whose ends are indices into the region."""
        producer, consumer, *rest = waits
        size = self._size
        ends = [(producer + size, consumer + size)]
        if producer >= consumer:  # it is carried from one iteration to the next
            ends = [(producer, consumer + size), (producer + size, consumer + 2 * size)]
        for source, target in ends:
            self._links[source].append(Link._make((source, target, *rest)))

    def _frequent(self, node: int, iterations: int) -> list[Link]:
        # llvm-mca fills a rare edge's place with the last edge, which it then keeps unexamined.
        links = list(self._links[node])
        index = 0
        while index < len(links):
            if links[index].frequency / iterations <= _RARE:
                links[index] = links[-1]
                links.pop()
            index += 1
        return links

    def costliest_chain(self, iterations: int) -> tuple[Link, ...]:
        """The links of the path of greatest cost; of equals, the one that is reached first."""
        leaving = {node: self._frequent(node, iterations) for node in sorted(self._links)}
        unvisited: defaultdict[int, int] = defaultdict(int)
        for links in leaving.values():
            for link in links:
                unvisited[link.target] += 1
        cost: defaultdict[int, int] = defaultdict(int)
        best: dict[int, Link] = {}
        ready = deque(node for node in leaving if not unvisited[node])
        while ready:
            node = ready.popleft()
            for link in leaving.get(node, ()):
                if cost[node] + link.cost > cost[link.target]:
                    cost[link.target], best[link.target] = cost[node] + link.cost, link
                unvisited[link.target] -= 1
                if not unvisited[link.target]:
                    ready.append(link.target)
        chain = []
        node = max(sorted(best), key=cost.__getitem__, default=-1)
        while node in best:
            chain.append(best[node])
            node = best[node].source
        return tuple(reversed(chain))
