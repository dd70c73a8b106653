"""`mca blocks` on a large batch with two threads, beside itself with one."""

from collections.abc import Iterator

from corpus import draw

from benchmarks._peer import CPU, mca_blocks
from benchmarks.harness import Bench, BenchmarkError, Row, faster


def run(bench: Bench) -> Iterator[Row]:
    """Wall time, so this one needs two idle cores."""
    blocks = draw("x86_64", 20_000 if bench.quick else 150_000)
    two, one = bench.compare(*(mca_blocks(bench, blocks, f"--jobs={jobs}") for jobs in (2, 1)))
    if two.stdout != one.stdout:
        raise BenchmarkError("the results depend on the number of threads")
    case = f"`mca blocks`, {len(blocks):,} blocks, {CPU}: two threads beside one"
    yield faster(case, two, one, at_least=1.7, wall=True)
