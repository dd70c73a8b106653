"""`mca analyze` of one small region, beside a Python that only imports two libraries."""

import platform
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks._peer import CPU
from benchmarks.harness import Bench, Row, within

_IMPORTS = "import elftools.elf.elffile, capstone"


def run(bench: Bench) -> Iterator[Row]:
    """The default report on the README's example."""
    source, program = Path(__file__).parents[2] / "examples" / "dot.c", bench.folder / "dot"
    x86 = platform.machine() == "x86_64"
    flags = ["-O3", "-march=x86-64-v3"] if x86 else ["-O3"]
    bench.measure([bench.program("mca-cc"), *flags, source, "-o", program], repeat=1)
    ours, peer = bench.compare(
        [bench.program("mca"), "analyze", program, f"--cpu={CPU if x86 else 'neoverse-v2'}"],
        [sys.executable, "-c", _IMPORTS],
        repeat=5 if bench.quick else 21,
    )
    yield within(f"`mca analyze` of one small region, beside `{_IMPORTS}`", ours, peer, 1.5)
