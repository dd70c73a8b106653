"""What debug information tells, whatever its format: functions, and each instruction's source.

An instruction of inlined code has several positions: its own line in the callee, then the line of
each call that led there. A `Stretch` is a run of code for which all of these are the same. DWARF,
a Mach-O debug map and Microsoft's CodeView each fill in the classes here.
"""

import posixpath
import struct
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from llvmplug.errors import McaError
from llvmplug.objects.model import Range


class DebugInfoError(McaError):
    """Debug information that cannot be read."""


class Inlined(NamedTuple):
    """One inlined copy of a function."""

    offset: int  # of its entry, by which its unit knows it
    file: str  # of the call
    line: int
    caller: "Inlined | None"


class Stretch(NamedTuple):
    """Adjacent code with one source position."""

    begin: int
    end: int
    file: str
    line: int  # 0 if it has none
    inlined: Inlined | None  # the innermost copy that it belongs to

    def frames(self) -> list[tuple[str, int, Inlined | None]]:
        """Its position, then those of the calls that led there, each with the copy it is in."""
        frames, inlined = [(self.file, self.line, self.inlined)], self.inlined
        while inlined:
            frames.append((inlined.file, inlined.line, inlined.caller))
            inlined = inlined.caller
        return frames


class Subprogram(NamedTuple):
    """A function that has code."""

    offset: int  # of its entry, by which its unit knows it
    ranges: list[Range]


class Enumeration(NamedTuple):
    """An enumerated type, and where it was declared."""

    name: str
    values: list[int]
    file: str
    line: int
    column: int  # 0 if unknown
    function: str  # the one that it is local to; "" if none


class FileTable(Protocol):
    """The source files that a unit's lines refer to."""

    @property
    def files(self) -> Sequence[str]:
        """Their paths, as `source_path` spells them."""

    @property
    def checksums(self) -> Mapping[str, bytes]:
        """The digests that the compiler gave: 16 bytes of MD5, 20 of SHA-1 or 32 of SHA-256."""


class SourceUnit(ABC):
    """What one run of a compiler described, read as far as it is needed."""

    @property
    @abstractmethod
    def lines(self) -> FileTable:
        """The files of its line table."""

    @property
    @abstractmethod
    def language(self) -> int:
        """Its DW_AT_language; 0 if unknown."""

    @property
    @abstractmethod
    def producer(self) -> str:
        """The compiler, as it names itself."""

    @property
    @abstractmethod
    def subprograms(self) -> list[Subprogram]:
        """Its functions that have code."""

    @abstractmethod
    def name_at(self, offset: int) -> str:
        """The plain name of a function or an inlined copy."""

    @abstractmethod
    def declared_at(self, offset: int) -> tuple[str, int]:
        """The file and line of a function's definition."""

    @abstractmethod
    def stretches(self, begin: int, end: int) -> list[Stretch]:
        """All of a range within one function, cut wherever its source position changes."""

    def touches(self, function: Subprogram, wanted: Callable[[str, int], object]) -> bool:
        """Whether any of a function's code or inlined calls is on a wanted line."""
        stretches = (stretch for part in function.ranges for stretch in self.stretches(*part))
        return any(wanted(file, line) for s in stretches for file, line, _ in s.frames())


class DebugInfo(ABC):
    """Read it within `with debug.reading():`, which turns any damage into a DebugInfoError."""

    def __init__(self, name: str) -> None:
        self.name = name  # of the file that holds it

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Positions come from the file, and using a bad one raises one of Python's own errors."""
        try:
            yield
        except (LookupError, ValueError, OverflowError, struct.error) as error:
            reason = f" ({error})" if type(error) is ValueError else ""
            message = f"the debug information of {self.name} is corrupt{reason}"
            raise DebugInfoError(message) from error

    @property
    @abstractmethod
    def units(self) -> Sequence[SourceUnit]:
        """Its compile units, in the order of the file."""

    @abstractmethod
    def enumerations(self, prefix: bytes) -> list[Enumeration]:
        """Those whose names start with `prefix`."""

    @abstractmethod
    def unit_of(self, address: int) -> SourceUnit | None:
        """The unit that describes the code at an address."""

    def stretches(self, begin: int, end: int) -> list[Stretch]:
        """As `SourceUnit.stretches`; empty if no unit describes the range."""
        unit = self.unit_of(begin)
        return unit.stretches(begin, end) if unit else []

    def warnings(self) -> list[str]:
        """What was wanted so far from other files, and could not be had."""
        return []


def owner_of(address: int, ranges: Sequence[tuple[int, int, int]]) -> int | None:
    """Given sorted rows of a begin, an end and an owner, the owner of an address."""
    i = bisect_right(ranges, address, key=lambda row: row[0]) - 1
    return ranges[i][2] if i >= 0 and address < ranges[i][1] else None


def source_path(*parts: str) -> str:
    """A path by the rules of the system that built the file, but always with forward slashes.

    So a report is the same wherever it is made. Windows opens such paths too.
    """
    path = posixpath.join(*parts)
    if path.startswith("/") or not ("\\" in path or ":/" in path):
        return posixpath.normpath(path)
    import ntpath

    return ntpath.normpath(ntpath.join(*parts)).replace("\\", "/")
