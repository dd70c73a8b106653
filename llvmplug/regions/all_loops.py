"""Every innermost loop of a file."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import attrgetter
from threading import Lock
from typing import NamedTuple

from llvmplug.errors import McaError
from llvmplug.flow.bodies import Code, Leaves
from llvmplug.flow.graph import Graph, Loop
from llvmplug.flow.model import Region
from llvmplug.flow.program import Program, Range
from llvmplug.flow.sketches import Sketch, Sketcher
from llvmplug.machine.decoder import decode
from llvmplug.machine.instruction import Flow, Instruction
from llvmplug.objects.symbols import (
    Function,
    starts_function,
    without_clone_suffix,
    without_cold_suffix,
)
from llvmplug.regions.marked import Bodies
from llvmplug.regions.reader import region_id, region_of
from llvmplug.regions.records import read_records
from llvmplug.regions.sites import Site

_LONGEST_GAP = 1 << 22  # bytes of unclaimed code to take as one function
_HOT = 0.01  # of a profile
_BLOCKS_TO_VET = 24
_CACHED_FUNCTIONS = 64


class SearchArea(NamedTuple):
    """Code to search: a function with its cold parts, or what lies between functions."""

    symbol: str
    parts: tuple[Range, ...]
    has_entry: bool  # whether its first byte is known to be code


class FoundLoop(NamedTuple):
    """A sketch, and where it belongs."""

    survey: "LoopSearch"
    unit: SearchArea
    ordinal: int  # among the loops of functions of its name
    sketch: Sketch


class LoopSearch:
    """The loops of one program."""

    def __init__(self, program: Program, ordinals: Counter[str]) -> None:
        self.program = program
        self._ordinals = ordinals
        self._leaves = Leaves(program)
        self._sketcher = Sketcher(program)
        self._kept_graph = lru_cache(_CACHED_FUNCTIONS)(self._graph)
        self._lock = Lock()  # the readers fill their caches as they go
        records = read_records(program.image, [])
        program.recorded_lines.update({r.begin: r.lines for r in records if r.lines})
        self._recorded = {record.begin: record.function for record in records if record.spans}

    def units(self) -> list[SearchArea]:
        """All of the program's code, by address."""
        image, functions = self.program.image, self.program.functions
        known = functions.known()
        names = {function.name for function in known}
        units = []
        for function in known:
            begin, end, name = function
            if not name:
                units.append(SearchArea(self._recorded.get(begin, ""), ((begin, end),), True))
            elif (whole := without_cold_suffix(name)) == name or whole not in names:
                parts = tuple([part[:2] for part in functions.parts(function)])
                units.append(SearchArea(name, parts, True))
        units += self._unclaimed(known)
        units.sort(key=attrgetter("parts"))
        starts = [unit.parts[0][0] for unit in units]
        return [
            unit
            for section, (begin, end) in zip(
                image.code_sections(), _code_ranges(self.program), strict=True
            )
            if not section.holds_stubs
            for unit in units[bisect_left(starts, begin) : bisect_left(starts, end)]
        ]

    def _unclaimed(self, known: list[Function]) -> Iterator[SearchArea]:
        """The code of no known function, cut at the labels that a symbol table has."""
        image, functions = self.program.image, self.program.functions
        claimed = sorted([function[:2] for function in known] + functions.data_ranges())
        entries = {at: s.name for at, s in functions.symbols if not s.size and starts_function(s)}
        starts = sorted(entries)
        for begin, end in _gaps(self.program, claimed):
            cuts = {*starts[bisect_left(starts, begin) : bisect_left(starts, end)]}
            cuts.update(range(begin, end, _LONGEST_GAP))
            ordered = sorted(cuts)
            for low, high in zip(ordered, [*ordered[1:], end], strict=True):
                # In a stripped file, what follows an exported label may be any other function.
                name = "" if image.file.is_stripped else entries.get(low, "")
                yield SearchArea(name, ((low, high),), low in entries)

    def _graph(self, unit: SearchArea) -> Graph:
        return self.program.graph(unit.parts, None if unit.has_entry else (), all_code=True)

    def sketches(
        self, unit: SearchArea, heat: Callable[[int, int], float] | None = None
    ) -> tuple[list[Sketch], list[str]]:
        """A unit's innermost loops and those that are hot outside their inner loops, and warnings.

        `heat` weighs a range of addresses.
        """
        warnings, (first, *others) = self.program.warnings, unit.parts
        with self._lock:
            known = len(warnings)
            try:
                found = None
                if unit.has_entry and not others and not (heat and heat(*first)):
                    found = self._sketcher.of_plain_function(*first)
                if found is None:
                    found = list(self._sketch(self._graph(unit), heat))
            except McaError as error:
                found = []
                warnings.append(str(error))
            fresh = warnings[known:]
            del warnings[known:]  # `numbered` adds them, in whichever process this ran
        return found, fresh

    def numbered(
        self, unit: SearchArea, sketches: list[Sketch], warnings: list[str]
    ) -> list[FoundLoop]:
        """What `sketches` gave. Units must come in order, since that decides the loops' ids."""
        self.program.warnings += warnings
        loops, name = [], without_clone_suffix(unit.symbol)
        for sketch in sketches:
            stem = name if sketch.is_innermost else f"{name} outer"
            loops.append(FoundLoop(self, unit, self._ordinals[stem], sketch))
            self._ordinals[stem] += 1
        return loops

    def _sketch(self, graph: Graph, heat: Callable[[int, int], float] | None) -> Iterator[Sketch]:
        decoded: dict[int, tuple[Instruction, ...]] = {}
        for loop in graph.loops:
            own_heat = sum(heat(graph.begins[b], graph.ends[b]) for b in loop.own) if heat else 0.0
            if loop.children and own_heat < _HOT:
                continue
            if graph.orphans[loop.header] and not self._is_code(graph, loop, decoded):
                continue
            if sketch := self._sketcher.of_loop(graph, loop, own_heat):
                yield sketch

    def _is_code(
        self, graph: Graph, loop: Loop, decoded: dict[int, tuple[Instruction, ...]]
    ) -> bool:
        """Data may decode as a loop, but what follows it soon makes no sense."""
        queue, seen = list(loop.own), set(loop.own)
        for block in queue:
            flow, successors = graph.flows[block], graph.successors(block)
            if flow == Flow.INVALID or (flow == Flow.BRANCH and len(successors) < 2):
                return False
            if block and graph.ends[block - 1] > graph.begins[block]:
                return False  # it starts inside an instruction
            if len(queue) < len(loop.own) + _BLOCKS_TO_VET:
                queue += [s for s in successors if s not in seen]
                seen.update(successors)
        image = self.program.image
        callees = (to for _, to, _ in graph.calls_in(seen) if to)
        if not all(image.code_section(to, to + 1) or image.outside_symbol(to) for to in callees):
            return False
        for block in seen.difference(decoded):
            code = image.read(graph.begins[block], graph.ends[block])
            decoded[block] = decode(image.architecture, code)
        blocks = [decoded[block] for block in queue]
        if any(i.name.startswith(image.target.unlikely) for block in blocks for i in block):
            return False
        # A loop that can end changes something that one of its branches reads.
        own = [i for block in blocks[: len(loop.own)] for i in block]
        written = {register for i in own for register in i.writes}
        return len(queue) > len(loop.own) and any(
            i.flow == Flow.BRANCH and written.intersection(i.reads) for i in own
        )

    def files(self, found: FoundLoop) -> set[str]:
        """The source files of the instructions in a loop."""
        return self.program.lines(found.unit.parts).files(found.sketch.top, found.sketch.end)

    def region(self, found: FoundLoop) -> Region:
        """A loop in full, with its likeliest path."""

        def resolve() -> Bodies:
            graph = self._kept_graph(found.unit)
            loop = graph.loop_of(bisect_left(graph.begins, found.sketch.header))
            assert loop is not None
            code = Code(self._leaves, graph, self.program.lines(found.unit.parts))
            return Bodies(code.loop(loop, most_paths=1))

        site = Site(
            "" if found.sketch.is_innermost else "outer",
            found.unit.symbol,
            "scan",
            found.sketch.top,
            resolve,
        )
        with self._lock:
            return region_of(region_id(site, found.ordinal), self.program, site)


def _code_ranges(program: Program) -> list[Range]:
    image = program.image
    return [(image.bases[s.index], image.bases[s.index] + s.size) for s in image.code_sections()]


def _gaps(program: Program, claimed: list[Range]) -> Iterator[Range]:
    """What is left of the code without some sorted ranges, and is more than padding."""
    padding, i = program.image.target.padding_bytes, 0
    for base, end in _code_ranges(program):
        code, position, gaps = program.image.read(base, end), base, []
        while i < len(claimed) and claimed[i][0] < end:
            low, high = claimed[i]
            if position < low:
                gaps.append((position, low))
            position = high if high > position else position
            i += 1
        for low, high in (*gaps, (position, end)):
            if bytes(code[low - base : high - base]).strip(padding):
                yield low, high
