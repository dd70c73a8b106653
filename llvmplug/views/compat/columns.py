"""llvm-mca's ways of rounding and of lining up columns."""

import math


def rounded(value: float, places: int) -> str:
    """`value` with halves rounded up, where format() would round them to even."""
    scale = 10**places
    return f"{math.floor(value * scale + 0.5) / scale:.{places}f}"


def _width(line: str) -> int:
    """As LLVM counts it, which takes a tab that starts at a tab stop to be empty."""
    width = 0
    for part in line.split("\t")[:-1]:
        width += len(part)
        width += -width % 8
    return width + len(line.rpartition("\t")[2])


def row(*cells: tuple[int, object]) -> str:
    """Each cell at its column, or one space after the cell before if that ran past it."""
    line = ""
    for column, cell in cells:
        if line or column:
            line += " " * max(column - (_width(line) if "\t" in line else len(line)), 1)
        line += str(cell)
    return line
