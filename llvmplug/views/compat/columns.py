"""llvm-mca's ways of rounding and of lining up columns."""

import math


def rounded(value: float, places: int) -> str:
    """`value` with halves rounded up, where format() would round them to even."""
    scale = 10**places
    return f"{math.floor(value * scale + 0.5) / scale:.{places}f}"


def row(*cells: tuple[int, object]) -> str:
    """Each cell at its column, or one space after the cell before if that ran past it."""
    line = ""
    for column, cell in cells:
        if line or column:
            line += " " * max(column - len(line.expandtabs()), 1)
        line += str(cell)
    return line
