"""The markers and pragmas that the real compiler's preprocessor keeps.

This is the last word on which markers are compiled. Debug information can lack some: clang leaves
out an end that cannot be reached, and g++ -flto all those in constructors and destructors.
libclang can take another branch of an #if. But preprocessed text does not show functions or
statements, and costs a run of the compiler, so it is read only to fill such gaps.
"""

import os
import re
from typing import NamedTuple

from llvmplug.driver.unit import TranslationUnit
from llvmplug.markers.pairing import Extent, Mistake, SourceMarker, pair_markers
from llvmplug.quoting import unescape

# gcc puts a line marker wherever text from mca.h meets the user's.
_LINE_MARKER = rb"\n# \d+ .*"
_LITERALS = rb'((?:(?:\s*\n# \d+ .*\n)?\s*"(?:\\.|[^"\\])*")*)'
_EVENT = (
    rb'(?m)^# (\d+) "(.*)"'
    rb"|enum __mca_region_(start|end) \{ __mca_length = sizeof\(%s"
    rb"|^[ \t]*#pragma mca\b(?: *region *\(%s)?" % (_LITERALS, _LITERALS)
)
_LITERAL = rb'"((?:\\.|[^"\\])*)"'


def preprocess(unit: TranslationUnit) -> bytes:
    """The preprocessed source, or nothing if it has errors, which the real compile will tell."""
    session = unit.session
    path = session.text_of(unit.source)
    if not unit.source.is_preprocessed:
        path = session.scratch("preprocessed")
        words = unit.private_command("-E", path)
        with session.timing.scope("Preprocess"), session.start(words, quiet=True) as job:
            if job.wait():
                return b""
    with open(path, "rb") as stream:
        return stream.read()


class WrittenMarkers(NamedTuple):
    """What preprocessed text marks. The functions are unknown, and a pragma counts as a start."""

    markers: list[SourceMarker]
    pragmas: list[SourceMarker]

    @property
    def ends(self) -> list[SourceMarker]:
        return [marker for marker in self.markers if not marker.starts]

    @property
    def names(self) -> list[str]:
        return [marker.name for marker in self.markers + self.pragmas if marker.starts]


def written_in(preprocessed: bytes) -> WrittenMarkers:
    """The markers and pragmas of preprocessed text, in order."""
    written = WrittenMarkers([], [])
    file, line, position = "", 1, 0
    for event in re.finditer(_EVENT, preprocessed):
        line += preprocessed.count(b"\n", position, event.start())
        position = event.start()
        if event[1]:
            file, line = unescape(event[2]).decode(errors="replace"), int(event[1]) - 1
            continue
        literals = re.findall(_LITERAL, re.sub(_LINE_MARKER, b"", event[4] or event[5] or b""))
        name = b"".join(map(unescape, literals)).decode(errors="replace")
        marker = SourceMarker(event[3] != b"end", name, file, line, "")
        (written.markers if event[3] else written.pragmas).append(marker)
    return written


def with_lost_ends(markers: list[SourceMarker], ends: list[SourceMarker]) -> list[SourceMarker]:
    """`markers`, and those of `ends` that they lack and that close a region left open."""
    markers = list(markers)
    for end in sorted(set(ends), key=lambda end: end.line):
        name = os.path.basename(end.file)
        before = [m for m in markers if os.path.basename(m.file) == name and m.line <= end.line]
        last = max((marker.line for marker in before), default=end.line)
        if last == end.line:
            continue
        for file, function in {(m.file, m.function) for m in before if m.line == last}:
            own = [m for m in markers if (m.file, m.function) == (file, function)]
            if any(problem.mistake is Mistake.NO_END for problem in pair_markers(own)[1]):
                markers.append(end._replace(file=file, function=function))
    return markers


def not_among(known: list[Extent], written: list[Extent]) -> list[Extent]:
    """Those of `written` that `known` lacks. The two may spell a file's folder differently."""
    places = {(os.path.basename(extent.file), extent.line) for extent in known}
    return [e for e in written if (os.path.basename(e.file), e.line) not in places]


def names_in(unit: TranslationUnit) -> list[str]:
    """The names of the unit's regions, for a warning that they are lost."""
    is_c = not unit.source.is_assembly and unit.source.language != "ir"
    return written_in(preprocess(unit)).names if is_c else []
