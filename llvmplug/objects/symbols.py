"""Where a file's functions are, and what they are called."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from llvmplug.objects.eh_frame import unwound_ranges
from llvmplug.objects.go_functions import go_symbols
from llvmplug.objects.image import Image
from llvmplug.objects.model import (
    FUNCTION,
    INDIRECT_FUNCTION,
    LABEL,
    LOCAL,
    VARIABLE,
    ObjectFile,
    Symbol,
)

_COLD = r"\.(?:cold(?:\.\d+)?|eh|__part\.\d+)$"
_CLONE = r"(?:\.(?:constprop|isra|part|lto_priv|llvm|localalias|specialized|__uniq)(?:\.\d+)?)+$"
_BEGIN = itemgetter(0)


class Function(NamedTuple):
    """A function, or a part that was split off one."""

    begin: int
    end: int
    name: str  # "" if no symbol covers it


def without_cold_suffix(name: str) -> str:
    """The name of the function that a cold part belongs to."""
    return re.sub(_COLD, "", name) if "." in name else name


def is_outlined(name: str) -> bool:
    """Whether gcc or clang made this function from the body of an OpenMP directive."""
    return "._omp_fn." in name or ".omp_outlined" in name


def without_clone_suffix(name: str) -> str:
    """A symbol less what the optimiser adds to the copies that it makes, which varies by build."""
    return re.sub(_CLONE, "", name) if "." in name else name


def starts_function(symbol: Symbol) -> bool:
    """False for a local label, which may lie anywhere in a function."""
    return symbol.type != LABEL or symbol.binding != LOCAL


class Functions:
    """One index of a file's code symbols. A separate debug file may supply them."""

    def __init__(self, image: Image, debug_file: ObjectFile | None = None) -> None:
        self._image = image
        self._debug_file = debug_file

    @cached_property
    def symbols(self) -> list[tuple[int, Symbol]]:
        """Functions and labels with their addresses. Of aliases, the best name comes last."""
        image, file = self._image, self._image.file
        if self._debug_file and file.is_stripped:
            file = self._debug_file
        exports = [*image.file.exports(), *go_symbols(image.file)] if file.is_stripped else []
        found = [
            (image.address_of(symbol), symbol)
            for symbol in (*file.symbols(), *exports)
            if symbol.section
            and symbol.type in (FUNCTION, INDIRECT_FUNCTION, LABEL)
            and not symbol.name.startswith(("$", ".L"))
        ]
        found.sort(key=_by_address_and_merit)
        return [(at, s) for at, s in found if s.name and image.code_section(at, at + s.size)]

    @cached_property
    def _names(self) -> dict[int, str]:
        return {address: symbol.name for address, symbol in self.symbols}

    def name_at(self, address: int) -> str | None:
        """The symbol at exactly this address."""
        return self._names.get(address)

    @cached_property
    def _sized(self) -> list[Function]:
        by_address = {at: Function(at, at + s.size, s.name) for at, s in self.symbols if s.size}
        return list(by_address.values())

    @cached_property
    def _unwound(self) -> list[Function]:
        """The functions that only unwinding tables know. Nearby symbols are not theirs."""
        ranges = sorted([*unwound_ranges(self._image), *self._image.file.function_bounds()])
        sized, starts, names = self._sized, self._sized_starts, self._names
        found, (low, high) = [], (0, 0)  # the section of the last one
        for begin, end in ranges:
            if (i := bisect_right(starts, begin)) and begin < sized[i - 1].end:
                continue
            if not low <= begin < high and (section := self._image.code_section(begin, end)):
                low = self._image.bases[section.index]
                high = low + section.size
            if low <= begin < high and end <= high:
                found.append(Function(begin, end, names.get(begin, "")))
        return found

    @cached_property
    def _sized_starts(self) -> list[int]:
        return [function.begin for function in self._sized]

    def at(self, address: int) -> Function | None:
        """The function that holds an address."""
        return _holding(self._sized, address) or _holding(self._unwound, address)

    def known(self) -> list[Function]:
        """Every function whose bounds the file states, by address."""
        return sorted(self._sized + self._unwound)

    def data_ranges(self) -> list[tuple[int, int]]:
        """What the file says is data among the code, by a table or by symbols such as "$d"."""
        image, ranges, marks = self._image, [], []
        for symbol in image.file.symbols():
            if symbol.section and image.file.sections[symbol.section].is_code:
                address = image.address_of(symbol)
                if symbol.type == VARIABLE:
                    ranges.append((address, address + symbol.size))
                elif symbol.name.startswith(("$d", "$x")):
                    marks.append((address, symbol.name[1]))
        for section, offset, size in image.file.data_in_code():
            begin = image.bases[section.index] + offset
            ranges.append((begin, begin + size))
        marks += [(image.bases[s.index] + s.size, "x") for s in image.code_sections()]
        pairs = pairwise(sorted(marks))
        return ranges + [(begin, end) for (begin, kind), (end, _) in pairs if kind == "d"]

    def named(self) -> Iterator[Function]:
        """One for each symbol. A label without a size reaches to the next function."""
        symbols = self.symbols
        starts = [at for at, s in symbols if starts_function(s)]
        for address, symbol in symbols:
            end = address + symbol.size
            if not symbol.size and (section := self._image.section_at(address)):
                i = bisect_right(starts, address)
                end = min([self._image.bases[section.index] + section.size, *starts[i : i + 1]])
            yield Function(address, end, symbol.name)

    @cached_property
    def _cold_parts(self) -> dict[str, list[Function]]:
        parts: dict[str, list[Function]] = {}
        for function in self._sized:
            if (name := without_cold_suffix(function.name)) != function.name:
                parts.setdefault(name, []).append(function)
        return parts

    def parts(self, function: Function) -> list[Function]:
        """A function and the cold parts that bear its name.

        Static functions may share a name. A part of another does no harm: nothing leads to it.
        """
        return [function, *self._cold_parts.get(function.name, ())]


def _by_address_and_merit(pair: tuple[int, Symbol]) -> tuple[int, bool, bool, bool, int]:
    address, symbol = pair
    is_function = symbol.type != LABEL
    return address, bool(symbol.size), is_function, symbol.binding != LOCAL, -len(symbol.name)


def _holding(functions: list[Function], address: int) -> Function | None:
    i = bisect_right(functions, address, key=_BEGIN) - 1
    return functions[i] if i >= 0 and address < functions[i].end else None
