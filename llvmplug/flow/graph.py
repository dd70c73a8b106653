"""A function's blocks and loops, from the C core. Blocks go by their number, in address order."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from llvmplug.arch.linking import linking_of
from llvmplug.machine import _core
from llvmplug.machine.instruction_set import decoder_handle, opcode_names
from llvmplug.machine.shared.graph import BLOCK, CALL, LOOP

ANY_ORPHAN = 0  # as the target of a jump: all code that nothing else reaches


def packed(numbers: Iterable[int]) -> bytes:
    """Addresses or numbers of blocks, as the C core takes them."""
    return array("Q", numbers).tobytes()


def _jump_rows(source: int, targets: Sequence[int]) -> bytes:
    """A packed pair of addresses for each target."""
    rows = array("Q", [source]) * (2 * len(targets))
    rows[1::2] = array("Q", targets)
    return rows.tobytes()


@cache
def padding_opcodes(architecture: str) -> bytes:
    """Those that fill gaps between blocks, packed."""
    return packed(map(opcode_names(architecture).index, linking_of(architecture).padding))


class Loop:
    """A loop and those within it."""

    def __init__(self, header: int, own: list[int]) -> None:
        self.header = header
        self.own = own  # its blocks that are in no inner loop
        self.parent: Loop | None = None
        self.children: list[Loop] = []

    def nest(self) -> list["Loop"]:
        """Itself, then its inner loops at every depth."""
        loops = [self]
        for loop in loops:
            loops += loop.children
        return loops

    @cached_property
    def blocks(self) -> list[int]:
        """All its blocks, in order."""
        if not self.children:
            return self.own
        return sorted(block for loop in self.nest() for block in loop.own)


class Graph:
    """What control can reach from `roots` within `parts`, each an address and its code.

    `jumps` gives the targets of indirect jumps, and `stops` the calls that never return. With
    `all_code`, whatever is left over is explored too.
    """

    def __init__(
        self,
        architecture: str,
        parts: Sequence[tuple[int, bytes]],
        roots: Iterable[int],
        jumps: Mapping[int, Sequence[int]],
        stops: Iterable[int],
        all_code: bool = False,
    ) -> None:
        self.parts = parts  # the one with the entry first
        self.handle, blocks, edges, self._calls, self._loops, self._members = _core.flow_graph(
            decoder_handle(architecture),
            tuple(sorted([(*part, rank) for rank, part in enumerate(parts)])),
            packed(roots),
            b"".join([_jump_rows(at, jumps[at]) for at in sorted(jumps)]),
            packed(sorted(stops)),
            padding_opcodes(architecture),
            all_code,
        )
        self._edges = memoryview(edges).cast("Q")
        self.begins, self.ends, self.lasts, self.flows, *rest = BLOCK.columns(blocks)
        self._first_edges, self._end_edges, self._loop_numbers, self.counts, *rest = rest
        self.orphans, self.ranks, self.call_counts = rest  # a rank is an index into `parts`

    def __len__(self) -> int:
        return len(self.begins)

    def successors(self, block: int) -> list[int]:
        """The blocks that may come next; first, the one that it falls into."""
        return self._edges[self._first_edges[block] : self._end_edges[block]].tolist()

    def block_at(self, address: int) -> int | None:
        """The block that holds an address."""
        block = bisect_right(self.begins, address) - 1
        return block if block >= 0 and address < self.ends[block] else None

    def blocks_in(self, begin: int, end: int) -> range:
        """The blocks that overlap a range."""
        first = self.block_at(begin)
        return range(
            bisect_left(self.begins, begin) if first is None else first,
            bisect_left(self.begins, end),
        )

    def ending_with(self, flow: int) -> Iterator[int]:
        """The blocks whose last instruction has this flow."""
        flows = bytes(self.flows.tolist())
        block = flows.find(flow)
        while block >= 0:
            yield block
            block = flows.find(flow, block + 1)

    @property
    def has_orphans(self) -> bool:
        """Whether there is code that no root is known to lead to."""
        return any(self.orphans)

    def part_of(self, address: int) -> int | None:
        """The index of the part that holds an address."""
        for i, (begin, code) in enumerate(self.parts):
            if 0 <= address - begin < len(code):
                return i
        return None

    def calls(self, in_loops: bool = False) -> list[tuple[int, int, int]]:
        """The address, target (0 if indirect) and block of each call."""
        if in_loops and not self._loops:
            return []
        calls = zip(*CALL.columns(self._calls), strict=True)
        return [call for call in calls if not in_loops or self._loop_numbers[call[2]]]

    def calls_in(self, blocks: Iterable[int]) -> Iterator[tuple[int, int, int]]:
        """As `calls`, for some blocks."""
        columns = CALL.columns(self._calls)
        for block in blocks:
            low, high = bisect_left(columns[2], block), bisect_right(columns[2], block)
            yield from zip(*(column[low:high] for column in columns), strict=True)

    @cached_property
    def loops(self) -> list[Loop]:
        """Every loop, by the address of its header."""
        if not self._loops:
            return []
        headers, parents, firsts, ends = LOOP.columns(self._loops)
        members = memoryview(self._members).cast("Q")
        loops = [
            Loop(header, members[first:end].tolist())
            for header, first, end in zip(headers, firsts, ends, strict=True)
        ]
        for loop, parent in zip(loops, parents, strict=True):
            if parent:
                loop.parent = loops[parent - 1]
                loop.parent.children.append(loop)
        return loops

    def loop_of(self, block: int) -> Loop | None:
        """The innermost loop that holds a block."""
        number = self._loop_numbers[block]
        return self.loops[number - 1] if number else None
