"""Tables, wrapping, numbers and colour for the terminal.

rich would do all this, but importing it takes longer than analysing a small region.
"""

import os
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TextIO

from llvmplug.terminal import printable

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_NARROWEST = 60


@dataclass(frozen=True)
class Style:
    """What the output device can show."""

    colour: bool = False
    width: int = 100

    @classmethod
    def for_stream(cls, stream: TextIO | None) -> "Style":
        """Colour on a terminal unless NO_COLOR is set; its width unless COLUMNS is."""
        terminal = stream is not None and stream.isatty()
        width = cls.width
        if os.environ.get("COLUMNS", "").isdecimal():
            width = int(os.environ["COLUMNS"])
        elif stream is not None and terminal:
            width = os.get_terminal_size(stream.fileno()).columns or width
        colour = terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        return cls(colour, max(width, _NARROWEST))

    def paint(self, text: str, look: str) -> str:
        """`text`, already printable, in bold, dim, red, green, yellow or cyan."""
        return f"\x1b[{_CODES[look]}m{text}\x1b[0m" if self.colour and text else text

    def wrap(self, text: str, first: str = "", rest: str | None = None) -> list[str]:
        """A paragraph that starts with `first`, and whose other lines start with `rest`."""
        return textwrap.wrap(
            printable(text),
            self.width,
            initial_indent=first,
            subsequent_indent=" " * len(first) if rest is None else rest,
            break_long_words=False,
            break_on_hyphens=False,
        )


def cell_width(text: str) -> int:
    """The columns that printable `text` takes."""
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )


def shorten(text: str, width: int) -> str:
    """`text`, printable and cut to `width` characters."""
    text = printable(text)
    return text if len(text) <= width else text[: max(width - 3, 1)] + "..."


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    align: str = "",
    style: Style | None = None,
    gap: int = 2,
) -> list[str]:
    """A line for the header and for each row. `align` has "<" or ">" for each column."""
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_width, column)) for column in zip(*cells, strict=True)]
    sides = align.ljust(len(widths), "<")
    lines = [(" " * gap).join(map(_pad, row, widths, sides)).rstrip() for row in cells]
    if style is not None:
        lines[0] = style.paint(lines[0], "bold")
    return lines


def _pad(text: str, width: int, side: str) -> str:
    padding = " " * (width - cell_width(text))
    return text + padding if side == "<" else padding + text
