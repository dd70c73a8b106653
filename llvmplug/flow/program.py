"""One object file with all that is known of its code: functions, lines, callees and graphs."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, cached_property, lru_cache
from itertools import repeat
from typing import TYPE_CHECKING

from llvmplug import languages
from llvmplug.arch.modes import UNKNOWN, Modes, modes_of
from llvmplug.errors import LimitError, McaError
from llvmplug.flow.graph import Graph
from llvmplug.flow.jump_tables import JumpTables
from llvmplug.flow.model import Located, SourceLine
from llvmplug.flow.modes import FunctionModes
from llvmplug.flow.source_paths import UNMOVED, SourcePaths
from llvmplug.machine.decoder import decode, has_no_exit
from llvmplug.machine.instruction import Flow, Instruction
from llvmplug.objects.debug_files import find_debug_file, read_debug_info
from llvmplug.objects.demangle import demangle
from llvmplug.objects.files import Member
from llvmplug.objects.image import Image
from llvmplug.objects.imports import stub_at
from llvmplug.objects.model import ObjectFile
from llvmplug.objects.symbols import Function, Functions

if TYPE_CHECKING:
    from llvmplug.objects.debug_info import DebugInfo

MAX_FUNCTION_BYTES = 64 << 20

Range = tuple[int, int]

_CACHED_FUNCTIONS = 64
_MOST_ROUNDS = 16  # each finds the jump tables within the cases of the last
_NEVER_RETURNS = (
    r"(abort|_?exit|_Exit|quick_exit|pthread_exit|thrd_exit|v?errx?|_?(sig)?longjmp|__longjmp_chk"
    r"|__assert(_fail|_perror_fail)?|__(stack_chk|chk|fortify)_fail(_local)?|_Unwind_Resume"
    r"|__cxa_(throw|rethrow|bad_cast|bad_typeid|throw_bad_array_new_length|call_unexpected)"
    r"|_ZSt9terminatev|_ZSt\d+__(throw_|glibcxx_assert_fail).*|__ubsan_handle_.*_abort"
    r"|__asan_report_(load|store)(\d+|_n)|_gfortran_(runtime|os)_error(_at)?)(@.*)?"
)


def never_returns(symbol: str) -> bool:
    """Whether a function is known by its name to end the run, or to throw."""
    return bool(re.fullmatch(_NEVER_RETURNS, symbol)) or languages.never_returns(demangle(symbol))


class Lines:
    """The source lines of some code."""

    def __init__(self, rows: Iterable[tuple[int, str, int]] = ()) -> None:
        """Each row holds until the next. Line 0 is no line."""
        ordered = sorted(rows, key=lambda row: row[0])
        self._addresses = [row[0] for row in ordered]
        self._lines = [SourceLine(file, line) if line else None for _, file, line in ordered]
        self.known = any(self._lines)

    def at(self, address: int) -> SourceLine | None:
        """The line of the instruction at an address."""
        i = bisect_right(self._addresses, address) - 1
        return self._lines[i] if i >= 0 else None

    def files(self, begin: int, end: int) -> set[str]:
        """The files of the instructions in a range."""
        low, high = (bisect_right(self._addresses, address) for address in (begin, end - 1))
        return {line.file for line in self._lines[max(low - 1, 0) : high] if line}


class Program:
    """Addresses are those of `image`. Problems that cost no region go to `warnings`."""

    def __init__(
        self, member: Member, warnings: list[str], source_paths: SourcePaths = UNMOVED
    ) -> None:
        self.source_paths = source_paths
        self.image = Image(member.file)
        self.member = member.name
        self.path = member.path
        self.warnings = warnings
        self.recorded_lines: dict[int, Sequence[tuple[int, str, int]]] = {}  # by function
        self._kept_lines = lru_cache(_CACHED_FUNCTIONS)(self._lines)
        self._modes = modes_of(self.image.architecture)
        self._function_modes = lru_cache(_CACHED_FUNCTIONS)(self._modes_in)
        self._names: dict[int, str | None] = {}
        # False if a call to this address surely never returns.
        self.returns = cache(self._returns)

    @cached_property
    def _debug_file(self) -> ObjectFile | None:
        file = self.image.file
        if file.is_relocatable or file.has_dwarf:
            return None
        return find_debug_file(file, self.path, self.warnings)

    @cached_property
    def functions(self) -> Functions:
        """The index of its symbols."""
        stripped = self.image.file.is_stripped
        return Functions(self.image, self._debug_file if stripped else None)

    @cached_property
    def debug(self) -> "DebugInfo | None":
        """Its debug information, here or in another file."""
        debug = read_debug_info(self.image, self._debug_file, self.path)
        self.warnings += debug.warnings() if debug else []
        return debug

    @contextmanager
    def reading_debug(self) -> Iterator["DebugInfo | None"]:
        """Damage to the debug information ends the block with a warning, and discards it."""
        debug = self.debug  # which raises if even its tables cannot be found
        try:
            with debug.reading() if debug else nullcontext():
                yield debug
        except McaError as error:
            self.warnings.append(str(error))
            self.debug = None

    def line_rows(self, begin: int, end: int) -> Sequence[tuple[int, str, int]]:
        """The lines of a function or a part of one, from the section or debug information."""
        if begin in self.recorded_lines:
            return [*self.recorded_lines[begin], (end, "", 0)]
        if not self.debug:
            return ()
        from llvmplug.languages.shown import shown_lines

        try:
            with self.debug.reading():
                return [*shown_lines(self.debug.stretches(begin, end)), (end, "", 0)]
        except McaError as error:
            self.warnings.append(f"{error}; source lines are not shown")
            self.debug = None
            return ()

    def lines(self, parts: Iterable[Range]) -> Lines:
        """The lines of a function's parts."""
        return self._kept_lines(tuple(parts))

    def _lines(self, parts: tuple[Range, ...]) -> Lines:
        rows = (row for part in sorted(parts) for row in self.line_rows(*part))
        return Lines((at, self.source_paths.local(file), line) for at, file, line in rows)

    def graph(
        self, parts: Sequence[Range], roots: Sequence[int] | None = None, all_code: bool = False
    ) -> Graph:
        """The graph of a function, from `roots` or else its first byte."""
        if (size := sum(end - begin for begin, end in parts)) > MAX_FUNCTION_BYTES:
            raise LimitError(
                f"the function at {self.image.shown(parts[0][0]):#x} has {size:,} bytes, and the "
                f"limit is {MAX_FUNCTION_BYTES >> 20} MiB"
            )
        code: list[tuple[int, bytes]] = []
        for begin, end in parts:
            if all(end <= other or other + len(data) <= begin for other, data in code):
                code.append((begin, bytes(self.image.read(begin, end))))
        roots = [parts[0][0]] if roots is None else roots
        tables = JumpTables(self.image)
        stops: set[int] = set()
        for _ in range(_MOST_ROUNDS):
            graph = Graph(self.image.architecture, code, roots, tables.targets, stops, all_code)
            # Falling through such a call would invent a loop. Elsewhere it does no harm.
            ending = [at for at, to, _ in graph.calls(in_loops=True) if to and not self.returns(to)]
            stops.update(ending)
            may_grow = not all_code or graph.has_orphans or bool(tables.targets)
            if not (may_grow and tables.extend(graph, roots)) and not ending:
                break
        return graph

    def symbol_at(self, address: int) -> str | None:
        """The mangled name of what a call to this address calls."""
        if address not in self._names:
            stub = stub_at(self.image, address)
            symbol = stub.symbol if stub else self.image.outside_symbol(address)
            self._names[address] = symbol.name if symbol else self.functions.name_at(address)
        return self._names[address]

    def _returns(self, address: int) -> bool:
        symbol = self.symbol_at(address)
        return not ((symbol and never_returns(symbol)) or self._has_no_exit(address))

    def _has_no_exit(self, address: int) -> bool:
        if stub := stub_at(self.image, address):
            address = stub.definition
        function = self.functions.at(address)
        if not function or function.begin != address:
            return False
        return has_no_exit(self.image.architecture, self.image.read(address, function.end))

    def located(self, begin: int, end: int, lines: Lines) -> list[Located]:
        """The instructions of a range. Raises DecodeError."""
        image = self.image
        shown = decode(image.architecture, image.read(begin, end, linked=False), image.shown(begin))
        linked = shown
        if image.file.is_relocatable:
            linked = decode(image.architecture, image.read(begin, end), begin)
            if [len(i.code) for i in linked] != [len(i.code) for i in shown]:
                raise image.file.damaged("a relocation changes the length of an instruction")
        if self._modes and any(map(self._modes.depends, linked)):
            linked = self._with_modes(linked, self._modes)
        sources = [lines.at(i.address) for i in linked] if lines.known else repeat(None)
        # Only a jump or a call has a symbol, unless a relocation gives it one.
        plain = None if image.has_fixups(begin, end) else Flow.NEXT
        symbols = [None if i.flow is plain else self._symbol_of(i) for i in linked]
        return list(map(Located, shown, linked, sources, symbols))

    def _with_modes(self, code: Sequence[Instruction], modes: Modes) -> tuple[Instruction, ...]:
        """The instructions, each with its mode if code before them is known to set that."""
        function = self.functions.at(code[0].address)
        entry = self._function_modes(function).at(code[0].address) if function else UNKNOWN
        mode, given = entry, []
        for one in code:
            inherits = mode is entry and entry.bits and modes.depends(one)
            given.append(one._replace(mode=entry) if inherits else one)
            mode = modes.after(one, mode)
        return tuple(given)

    def _modes_in(self, function: Function) -> FunctionModes:
        assert self._modes
        graph = self.graph([part[:2] for part in self.functions.parts(function)])
        return FunctionModes(self.image, graph, self._modes)

    def _symbol_of(self, instruction: Instruction) -> str | None:
        name = None
        if instruction.flow in (Flow.CALL, Flow.JUMP) and instruction.target:
            name = self.symbol_at(instruction.target)
        elif instruction.flow == Flow.BRANCH and instruction.target:
            stub = stub_at(self.image, instruction.target)  # a conditional tail call
            name = stub.symbol.name if stub else None
        elif instruction.flow in (Flow.INDIRECT_CALL, Flow.INDIRECT_JUMP):
            slots = [access.address.offset for access in instruction.accesses if access.pc_relative]
            symbol = self.image.file.bound_symbol(slots[0]) if slots else None
            name = symbol.name if symbol else None
        name = name or self.image.relocated_symbol(instruction.address, instruction.end)
        return demangle(name) if name else None
