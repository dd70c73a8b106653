"""How findings and views spell figures, places and lists."""

import os
from collections.abc import Iterable, Sequence

from llvmplug.analysis.results import Source


def number(value: float | None) -> str:
    """Cycles, to as many digits as mean anything: 128.0, 4.0, 1.25, 0.063; "-" for None."""
    if value is None:
        return "-"
    digits = 1 if abs(value) >= 100 else 2 if abs(value) >= 0.2 else 3
    text = f"{value:.{digits}f}".rstrip("0")
    return text + "0" if text.endswith(".") else text


def count(amount: int, noun: str) -> str:
    """1 path, 2 paths."""
    return f"{amount:,} {noun}" + ("" if amount == 1 else "s")


def series(words: Sequence[str], most: int = 4) -> str:
    """a, b and c; or a, b, c and 5 more."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def place(source: Source | None) -> str:
    """dot.c:9, or nothing."""
    return f"{os.path.basename(source.file)}:{source.line}" if source else ""


def places(sources: Iterable[Source]) -> str:
    """dot.c:8 and 9; or dot.c:8 and util.h:3."""
    distinct = list(dict.fromkeys(sources))
    if len({source.file for source in distinct}) != 1:
        return series([place(source) for source in distinct], 3)
    first, *others = sorted(distinct, key=lambda source: source.line)
    return series([place(first), *(str(source.line) for source in others)])


def short_port_names(names: Sequence[str]) -> list[str]:
    """The ports of one CPU without the prefix that they share: SKLPort0 becomes P0."""
    prefix = min(names, key=len) if len(names) > 1 else ""
    # Cut only where a word starts, and leave every name a letter to start with.
    while prefix and not all(
        name.startswith(prefix) and name[len(prefix) :][:1].isupper() for name in names
    ):
        prefix = prefix[:-1]
    return [name.removeprefix(prefix).replace("Port", "P").removeprefix("Unit") for name in names]
