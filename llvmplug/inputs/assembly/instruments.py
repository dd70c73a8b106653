"""The LLVM-MCA comments that change how the instructions after them are timed.

`LLVM-MCA-LATENCY N` gives them that latency, until another such comment, or one with no number.
Other kinds state a mode (arch/modes.py). llvm-mca calls them all instruments.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmplug.arch.modes import UNKNOWN, modes_of
from llvmplug.errors import McaError
from llvmplug.inputs.assembly.pieces import Piece
from llvmplug.machine.decoder import DecodeError, decode
from llvmplug.machine.instruction import Given, Mode
from llvmplug.machine.limits import MAX_LATENCY
from llvmplug.wording import series

_COMMENT = r"(?:#|//|;|/\*)[ \t]*LLVM-MCA-(?!BEGIN|END)([\w-]+)[ \t]*([^\s*]*)"


class Instruments(NamedTuple):
    """What holds for one statement."""

    mode: Mode | None = None
    latency: int | None = None


def _comments(text: str) -> Iterator[tuple[int, str, str]]:
    line, counted = 1, 0
    others = text.count("LLVM-MCA-") - text.count("LLVM-MCA-BEGIN") - text.count("LLVM-MCA-END")
    for match in re.finditer(_COMMENT, text) if others else ():
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        yield line, match[1], match[2]


def read_instruments(
    text: str, name: str, architecture: str, pieces: Sequence[Piece], with_comments: bool = True
) -> dict[tuple[int, int], Instruments]:
    """By a piece's section and offset, where any hold."""
    modes = modes_of(architecture)
    comments = list(_comments(text))[::-1] if with_comments else []
    values = {"LATENCY": None, **(modes.COMMENTS if modes else {})}
    for line, kind, value in comments:
        if kind not in values:
            known = series([f"LLVM-MCA-{each}" for each in ("BEGIN", "END", *values)], 9)
            raise McaError(f"{name}:{line}: LLVM-MCA-{kind} is not known. There are {known}.")
        allowed = [each for each in values[kind] or () if each]
        is_latency = re.fullmatch(r"[0-9]{0,9}", value) and int(value or 0) <= MAX_LATENCY
        if not (value in allowed if allowed else is_latency):
            takes = f"one of {', '.join(allowed)}" if allowed else f"up to {MAX_LATENCY:,} cycles"
            raise McaError(f'{name}:{line}: LLVM-MCA-{kind} takes {takes}, not "{value}"')
    found, mode, latency = {}, UNKNOWN, None
    for piece in pieces if comments or modes else ():
        mode = mode._replace(given=Given.BY_TEXT)
        while comments and comments[-1][0] < piece.line:
            _, kind, value = comments.pop()
            if modes and kind in modes.COMMENTS:
                mode = modes.stated(kind, value, mode)
            else:
                latency = int(value) if value else None
        if mode.bits or latency is not None:
            found[piece.section, piece.offset] = Instruments(mode if mode.bits else None, latency)
        try:
            for instruction in decode(architecture, piece.code) if modes else ():
                after = modes.after(instruction, mode) if modes else mode
                mode = after if after.bits else mode  # as for llvm-mca, a call changes nothing
        except DecodeError:
            continue
    return found
