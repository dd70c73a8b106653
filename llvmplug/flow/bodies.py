"""From blocks to listings and paths of instructions, with calls to leaf functions followed."""

from collections.abc import Iterable, Sequence

from llvmplug.arch.linking import linking_of
from llvmplug.errors import LimitError
from llvmplug.flow.graph import Graph, Loop
from llvmplug.flow.model import Body, Call, Kind, Located, Path, SourceLine
from llvmplug.flow.paths import GOAL, MAX_PATHS, Route, layout_order, likeliest_routes, loop_routes
from llvmplug.flow.program import Lines, Program
from llvmplug.machine.instruction import Flow
from llvmplug.machine.limits import MAX_INSTRUCTIONS
from llvmplug.objects.imports import stub_at

MAX_INNER_LOOPS = 256
MAX_LEAF_BYTES = 4096


def check_size(instructions: int) -> None:
    """Raises LimitError for too many."""
    if instructions > MAX_INSTRUCTIONS:
        raise LimitError(f"the region has more than the limit of {MAX_INSTRUCTIONS:,} instructions")


class Leaves:
    """The functions of a program that a path can run through: no calls, no loops, no other exit."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._found: dict[int, list[Located] | None] = {}

    def path(self, instructions: Iterable[Located], probability: float = 1.0) -> Path:
        """These instructions, with each leaf's after the call to it."""
        listed: list[Located] = []
        calls = []
        for located in instructions:
            listed.append(located)
            flow, target = located.linked.flow, located.linked.target
            if not flow:  # Flow.NEXT, which is slow to look up
                continue
            if flow == Flow.CALL and target is not None:
                name = located.symbol or f"{self.program.image.shown(target):#x}"
                if target not in self._found:
                    self._found[target] = self._leaf(target, name)
                listed += self._found[target] or ()
                calls.append(Call(name, self._found[target] is not None))
                check_size(len(listed))
            elif flow == Flow.INDIRECT_CALL or self._is_tail_call(located):
                calls.append(Call(located.symbol, False))
        return Path(tuple(listed), probability, tuple(calls))

    def _is_tail_call(self, located: Located) -> bool:
        jump = located.linked
        if not located.symbol or jump.flow not in (Flow.JUMP, Flow.BRANCH, Flow.INDIRECT_JUMP):
            return False
        if jump.target is None:
            return any(access.pc_relative for access in jump.accesses)
        program = self.program
        function = program.functions.at(jump.target)
        if function and function.begin == jump.target and not stub_at(program.image, jump.target):
            return function != program.functions.at(jump.address) and ".cold" not in function.name
        return not program.functions.name_at(jump.target) and bool(program.symbol_at(jump.target))

    def _leaf(self, address: int, name: str) -> list[Located] | None:
        """The likeliest way from a function's entry to its return."""
        program = self.program
        before: list[Located] = []
        if stub := stub_at(program.image, address):
            before = program.located(address, stub.end, Lines())
            address = stub.definition
        if not program.image.code_section(address, address + 1):
            return None
        function = program.functions.at(address)
        part = function[:2] if function else (address, address + MAX_LEAF_BYTES)
        if part[1] - part[0] > MAX_LEAF_BYTES:
            return None
        graph = program.graph([part], [address])
        entry = graph.block_at(address)
        calls = graph.calls()
        if entry is None or graph.loops or any(not to or program.returns(to) for _, to, _ in calls):
            return None
        if not all(_stays(graph, block) for block in range(len(graph))):
            return None

        def steps(block: int) -> list[tuple[int, int]]:
            if graph.call_counts[block]:
                return []
            successors = [GOAL] if graph.flows[block] == Flow.RETURN else graph.successors(block)
            return [(successor, successor) for successor in successors]

        routes, _ = likeliest_routes(graph, entry, steps, 1)
        if not routes:
            return None
        code = Code(self, graph, program.lines([part]) if function else Lines())
        return [i._replace(callee=name) for i in before + code.of(routes[0].blocks)]


def _stays(graph: Graph, block: int) -> bool:
    """Whether a block has no way out of its function but to return or to stop."""
    flow = graph.flows[block]
    return bool(graph.successors(block)) or flow in (Flow.RETURN, Flow.TRAP, Flow.CALL)


class Code:
    """One function's graph, with its instructions decoded as they are needed."""

    def __init__(self, leaves: Leaves, graph: Graph, lines: Lines) -> None:
        self.leaves = leaves
        self.graph = graph
        self.lines = lines
        self._blocks: dict[int, list[Located]] = {}

    def block(self, block: int) -> list[Located]:
        """The instructions of a block."""
        if block not in self._blocks:
            begin, end = self.graph.begins[block], self.graph.ends[block]
            self._blocks[block] = self.leaves.program.located(begin, end, self.lines)
        return self._blocks[block]

    def of(self, blocks: Sequence[int]) -> list[Located]:
        """The instructions of some blocks, in the order given."""
        check_size(sum(map(self.graph.counts.__getitem__, blocks)))
        return [located for block in blocks for located in self.block(block)]

    def listing(self, blocks: Iterable[int]) -> list[Located]:
        """The instructions of some blocks, by address, with cold parts last."""
        return self.of(sorted(sorted(blocks), key=self.graph.ranks.__getitem__))

    def paths(self, routes: Iterable[Route]) -> list[Path]:
        """Routes as instructions."""
        return [self.leaves.path(self.of(route.blocks), route.probability) for route in routes]

    def exit_lines(self, loop: Loop) -> set[SourceLine | None]:
        """The lines of the branches that leave a loop from its own blocks."""
        inside = set(loop.blocks)
        return {
            self.block(block)[-1].source
            for block in loop.own
            if not inside.issuperset(self.graph.successors(block))
        }

    def same_source_loop(self, loop: Loop) -> Loop | None:
        """The inner loop that ends where `loop` does, if one arm was split off to surround it."""
        if not self.lines.known or not loop.children:
            return None
        child = max(loop.children, key=lambda child: len(child.blocks))
        exits = self.exit_lines(loop)
        return child if exits and exits <= self.exit_lines(child) else None

    def loop(self, loop: Loop, inner: bool = True, most_paths: int = MAX_PATHS) -> Body:
        """A loop's body, with its inner loops if `inner`."""
        merged = [loop]
        while child := self.same_source_loop(merged[-1]):
            merged.append(child)
        routes, total = loop_routes(self.graph, loop, merged[-1].header, most_paths)
        inner_loops = self.inner_loops({*loop.nest()} - {*merged}) if inner else ()
        return body("loop", self.listing(loop.blocks), self.paths(routes), total, inner_loops)

    def inner_loops(self, loops: Iterable[Loop]) -> tuple[Body, ...]:
        """The bodies to list beneath another."""
        ordered = sorted(loops, key=lambda loop: layout_order(self.graph, loop.header))
        return tuple(self.loop(loop, inner=False) for loop in ordered[:MAX_INNER_LOOPS])


def vector_width(instructions: Sequence[Located]) -> int:
    """The widest vector work, in bits. Copying, zeroing or masking a register is not yet that."""
    copies = linking_of(instructions[0].linked.architecture).register_copies
    widths = [
        i.vector_bits
        for located in instructions
        if (i := located.linked).vector_bits
        and (not i.name.startswith(copies) or any(not a.pc_relative for a in i.accesses))
    ]
    return max(widths, default=0)


def body(
    kind: Kind,
    listing: Sequence[Located],
    paths: Sequence[Path],
    path_count: int = 1,
    inner_loops: tuple[Body, ...] = (),
) -> Body:
    """A body, with what can be read off its instructions."""
    own = [i for i in paths[0].instructions if not i.callee]
    sources = (i.source for i in (reversed(own) if kind == "loop" else own))
    return Body(
        kind,
        tuple(listing),
        tuple(paths),
        path_count,
        next(filter(None, sources), None),
        vector_width(listing),
        inner_loops,
    )
