"""`mca blocks` on many distinct real blocks, beside llvm-mca with a region for each."""

from collections.abc import Iterator

from reference import as_regions

from benchmarks._peer import CPU, against_llvm_mca, llvm_mca, mca_blocks, real_blocks, save
from benchmarks.harness import Bench, Row, faster


def run(bench: Bench) -> Iterator[Row]:
    """Both models, on a CPU of each architecture."""
    for cpu in (CPU, "neoverse-v2"):
        blocks = real_blocks(cpu, 2_000 if bench.quick else 20_000)
        source = save(bench, f"{cpu}.s", as_regions(blocks))
        peer, exact, tuned = bench.compare(
            llvm_mca(bench, source, cpu),
            mca_blocks(bench, blocks, cpu=cpu),
            mca_blocks(bench, blocks, cpu=cpu, model="tuned"),
            repeat=2,
        )
        case = f"`mca blocks`, {len(blocks):,} blocks, {cpu}"
        yield against_llvm_mca(f"{case}, llvm model", exact, peer, at_least=30)
        yield faster(f"{case}, tuned model", tuned, peer, at_least=15)
