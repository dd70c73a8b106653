"""Texts for the assembly and IR fuzzers, spliced from the passes' tests and raw bytes."""

from pathlib import Path

PASSES = Path(__file__).parents[1] / "codegen" / "passes"


def words_and_lines(pattern):
    lines = [
        line
        for path in sorted(PASSES.glob(pattern))
        for line in path.read_text().splitlines(keepends=True)
        if "CHECK" not in line and "RUN" not in line
    ]
    return lines + sorted({f" {word}" for line in lines for word in line.split()})


def spliced(provider, pieces):
    parts = []
    while provider.remaining_bytes():
        if provider.ConsumeIntInRange(0, 7):
            parts.append(provider.PickValueInList(pieces))
        else:
            raw = provider.ConsumeBytes(provider.ConsumeIntInRange(1, 4))
            parts.append(raw.decode("utf-8", "surrogateescape"))
    return "".join(parts)
