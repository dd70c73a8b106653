"""How findings and views spell figures, places and lists."""

import os
from collections import Counter
from collections.abc import Sequence

from llvmplug.analysis.results import InstructionResult, Source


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


def mention(listing: Sequence[InstructionResult], indices: Sequence[int]) -> str:
    """Some instructions by mnemonic and line: `vmulps` and 2 x `vaddps` at dot.c:8 and 9."""
    chosen = [listing[index] for index in indices]
    mnemonics = Counter(instruction.text.partition(" ")[0] for instruction in chosen)
    names = series([f"{n} x `{name}`" if n > 1 else f"`{name}`" for name, n in mnemonics.items()])
    sources = list(dict.fromkeys(item.source for item in chosen if item.source))
    if not sources:
        return f"{names} at {chosen[0].address:#x}"
    if len({source.file for source in sources}) > 1:
        return f"{names} at {series([place(source) for source in sources], 3)}"
    sources.sort(key=lambda source: source.line)
    return f"{names} at {series([place(sources[0]), *(str(s.line) for s in sources[1:])])}"
