"""The time and memory of `mca scan` on a small and a very large stripped library."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, BenchmarkError, Row


def run(bench: Bench) -> Iterator[Row]:
    yield _row(bench, "libzstd.so.1", seconds=1.5, repeat=3)
    if not bench.quick:
        yield _row(bench, "libLLVM.so.22.1", seconds=60, repeat=1)


def _row(bench: Bench, name: str, seconds: float, repeat: int) -> Row:
    library = next(Path("/usr/lib").glob(f"*-linux-gnu/{name}"), None)
    if library is None:
        raise BenchmarkError(f"{name} is not installed")
    ours = bench.measure([bench.program("mca"), "scan", library], repeat=repeat)
    loops = ours.stdout.partition(" has ")[2].split()[0]
    met = ours.cpu <= seconds and ours.peak_memory <= 1 << 30
    target = f"at most {seconds:g} s and 1 GiB"
    return Row(f"Scan {name}, {loops} loops", ours, "none", f"{ours.cpu:.2f} s CPU", target, met)
