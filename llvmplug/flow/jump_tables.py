"""Where an indirect jump may go.

The instructions on one way to the jump are followed, tracking addresses and entries loaded from
them. Any way will do, since the compiler made the table's address the same on all.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from llvmplug.arch.linking import Linking
from llvmplug.arch.tracking import follow, loaded_value
from llvmplug.arch.values import Machine, TableEntry
from llvmplug.flow.graph import ANY_ORPHAN, Graph
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.decoder import decode, sweep
from llvmplug.machine.instruction import Flow, Instruction
from llvmplug.objects.image import Image

_MOST_ENTRIES = 1 << 16
_MOST_STRAYS = 8  # entries in a row that lead to other code
_MOST_BLOCKS = 512  # to look back for a table's address
_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}  # of `struct`, by an entry's size


class JumpTables:
    """The targets of one function's indirect jumps, found as its graph grows."""

    def __init__(self, image: Image) -> None:
        self._image = image
        self._entries: dict[int, tuple[TableEntry | None, int | None, bool]] = {}
        self._offsets: dict[int, Sequence[int]] = {}  # of the instructions of each part
        self.targets: dict[int, Sequence[int]] = {}

    def extend(self, graph: Graph, roots: Sequence[int]) -> bool:
        """Look at the jumps that are new in `graph`. Returns whether to build it again."""
        new = [
            b for b in graph.ending_with(Flow.INDIRECT_JUMP) if graph.lasts[b] not in self.targets
        ]
        unseen = len(new)
        # An orphan may be a case of another jump, and that is where its table is addressed.
        new = [block for block in new if not graph.orphans[block]] or new
        if not new:
            return False
        routes, begins = _Routes(graph, roots), set(graph.begins)
        for block in new:
            self._entries[graph.lasts[block]] = self._examine(graph, routes, block)
        tables = sorted({entry.table for entry, _, _ in self._entries.values() if entry})
        for block in new:
            entry, count, leaves = self._entries[graph.lasts[block]]
            found = list(self._read(graph, begins, entry, count, tables)) if entry else []
            self.targets[graph.lasts[block]] = found or ([] if leaves else [ANY_ORPHAN])
        return any(self.targets[graph.lasts[block]] for block in new) or len(new) < unseen

    def _examine(
        self, graph: Graph, routes: "_Routes", block: int
    ) -> tuple[TableEntry | None, int | None, bool]:
        """The entry that a block jumps to, how many there are, and whether it is a tail call."""
        image = self._image
        stack = ARCHITECTURES[image.architecture].stack_pointer
        for route in routes.to(block):
            pieces = [
                decode(
                    image.architecture, image.read(graph.begins[b], graph.ends[b]), graph.begins[b]
                )
                for b in route
            ]
            *before, jump = (instruction for piece in pieces for instruction in piece)
            machine = Machine()
            for instruction in _feeding(before, jump):
                follow(machine, instruction, image.target)
            if jump.accesses:
                value = loaded_value(machine, jump, jump.accesses[0])
            else:
                value = machine[jump.reads[0]] if jump.reads else None
            if isinstance(value, TableEntry) and image.section_at(value.table):
                return value, _entry_count([*before, jump], image.target), False
            leaves = any(stack in i.writes and i.flow == Flow.NEXT for i in pieces[-1])
            if leaves or any(not access.address.index for access in jump.accesses):
                return None, None, leaves or jump.accesses[0].pc_relative
        return None, None, False

    def _read(
        self,
        graph: Graph,
        begins: set[int],
        entry: TableEntry,
        count: int | None,
        tables: list[int],
    ) -> Iterator[int]:
        """Without a bounds check, a table ends where its entries stop making sense.

        `begins` has the start of each block, which is where nearly every entry leads.
        """
        if count:
            targets = dict.fromkeys(self._entries_of(entry, min(count, _MOST_ENTRIES), tables))
            yield from (at for at in targets if at in begins or graph.part_of(at) is not None)
            return
        strays = 0
        cases: set[int] = set()
        for address in self._entries_of(entry, _MOST_ENTRIES, tables):
            if address in cases:
                strays = 0
            elif address in begins or self._starts(graph, address):
                strays = 0
                cases.add(address)
                yield address
            else:  # a stripped file does not tell which cold parts are this function's
                strays += 1
                if strays > _MOST_STRAYS or not self._image.code_section(address, address + 1):
                    return

    def _entries_of(self, entry: TableEntry, most: int, tables: list[int]) -> Iterable[int]:
        """The addresses that a table gives, up to the next of the sorted `tables`."""
        table, size, base, scale = entry.table, entry.size or 1, entry.base, entry.scale
        later = (at for at in tables[bisect_right(tables, table) :] if (at - table) % size == 0)
        data = self._image.read(table, min(table + size * most, next(later, 1 << 65)))
        if size not in _CODES:
            return ()
        code = _CODES[size] if entry.signed else _CODES[size].upper()
        values: Iterable[int] = data[: len(data) - len(data) % size].cast(code)  # type: ignore[call-overload]
        if size == 8:
            bound = self._image.file.bound_pointer
            values = (bound(table + 8 * i) or value for i, value in enumerate(values))
        return (base + value * scale for value in values)

    def _starts(self, graph: Graph, address: int) -> bool:
        """Whether an instruction starts at an address within the graph's parts."""
        if (part := graph.part_of(address)) is None:
            return False
        begin, code = graph.parts[part]
        if begin not in self._offsets:
            self._offsets[begin] = sweep(self._image.architecture, code).offsets
        offsets = self._offsets[begin]
        at = bisect_left(offsets, address - begin)
        return at < len(offsets) and offsets[at] == address - begin


def _feeding(before: list[Instruction], jump: Instruction) -> list[Instruction]:
    """Those on which the jump's target may depend. Any store may feed any later load."""
    wanted, loads = set(jump.reads), bool(jump.accesses)
    feeding = []
    for instruction in reversed(before):
        accesses = instruction.accesses
        if not wanted.isdisjoint(instruction.writes) or (loads and accesses and accesses[0].stores):
            feeding.append(instruction)
            wanted.update(instruction.reads)
            loads = loads or any(access.loads and not access.address.index for access in accesses)
    return feeding[::-1]


def _entry_count(instructions: list[Instruction], target: Linking) -> int | None:
    """From the bounds check: the last comparison before a branch, if it is of the jump's index."""
    wanted = set(instructions[-1].reads)
    branched = False
    for instruction in reversed(instructions):
        bound = target.compared_constant(instruction)
        if branched and bound is not None:
            return bound + 1 if wanted.intersection(instruction.reads) else None
        if instruction.flow == Flow.BRANCH:
            if branched:
                return None
            branched = True
        elif wanted.intersection(instruction.writes):
            wanted.update(instruction.reads)
    return None


class _Routes:
    """Ways to a block, ever longer: most tables are addressed just before the jump."""

    def __init__(self, graph: Graph, roots: Sequence[int]) -> None:
        self._graph = graph
        self._before: dict[int, int] = {}
        self._searching = _search(graph, roots, self._before)

    def to(self, block: int) -> Iterator[list[int]]:
        if block and block in self._graph.successors(block - 1):
            yield [block - 1, block]
        while block not in self._before:
            next(self._searching)
        route = [block]
        for length in (2, 8, 64, _MOST_BLOCKS):
            while len(route) < length and self._before.get(route[-1], -1) >= 0:
                route.append(self._before[route[-1]])
            yield route[::-1]
            if len(route) < length:
                return


def _search(graph: Graph, roots: Sequence[int], before: dict[int, int]) -> Iterator[None]:
    """Notes in `before` the shortest way to each block from a root, or else from the first orphan.

    It pauses after each block, since the rest of a large function may never be asked for.
    """
    for start in chain(map(graph.block_at, roots), range(len(graph))):
        if start is None or start in before:
            continue
        before[start] = -1
        queue = [start]
        for block in queue:
            for successor in graph.successors(block):
                if successor not in before:
                    before[successor] = block
                    queue.append(successor)
            yield
