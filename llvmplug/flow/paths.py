"""The ways through a loop or block, likeliest first.

With no profile, the odds come from layout: compilers make the likely side of a branch fall
through, close a loop with a backward branch, and move what is rare to a cold part.
runtime/flow/routes.c has the weights, and does the search.
"""

from array import array
from collections.abc import Callable, Iterable
from typing import NamedTuple

from llvmplug.flow.graph import Graph, Loop, packed
from llvmplug.machine import _core

MAX_PATHS = 16
GOAL = -1  # as a successor: the path ends here


class Route(NamedTuple):
    """A path as blocks."""

    blocks: list[int]
    probability: float


# For a block, each block that it may go to, and what that means here: itself, or GOAL.
Steps = Callable[[int], Iterable[tuple[int, int]]]


def loop_routes(graph: Graph, loop: Loop, header: int, most: int) -> tuple[list[Route], int]:
    """The likeliest trips round a loop through `header`, each from its top, and how many exist."""
    return _core.routes(graph.handle, packed(loop.blocks), True, header, most, Route)


def loop_span(graph: Graph, blocks: list[int]) -> tuple[int, int]:
    """The addresses from the top of a trip round a loop to the end of its furthest block."""
    last = max(block for block in blocks if graph.ranks[block] == graph.ranks[blocks[0]])
    return graph.begins[blocks[0]], graph.ends[last]


def layout_order(graph: Graph, block: int) -> tuple[int, int]:
    """Sorts blocks by address, with cold parts last."""
    return graph.ranks[block], block


def likeliest_routes(graph: Graph, start: int, steps: Steps, most: int) -> tuple[list[Route], int]:
    """Up to `most` routes from `start` to GOAL that repeat no block, and how many there are."""
    ways = {start: list(steps(start))}
    queue = [start]
    for block in queue:
        for _, to in ways[block]:
            if to != GOAL and to not in ways:
                ways[to] = list(steps(to))
                queue.append(to)
    rows = [number for block in sorted(ways) for way in ways[block] for number in (block, *way)]
    return _core.routes(graph.handle, array("q", rows).tobytes(), False, start, most, Route)
