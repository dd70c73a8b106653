"""What most people do: one small loop, a file of regions, or one library, start-up included."""

import platform
import sys
from collections.abc import Iterator
from pathlib import Path

from reference import LLVM_MCA, as_regions

from benchmarks._peer import CPU, against_llvm_mca, llvm_mca, mca_compat, real_blocks, save
from benchmarks.harness import Bench, BenchmarkError, Row, faster, within
from benchmarks.long_loop import LOOP


def run(bench: Bench) -> Iterator[Row]:
    yield from _small(bench)
    yield from _regions(bench)
    yield from _scans(bench)


def _small(bench: Bench) -> Iterator[Row]:
    repeat = 5 if bench.quick else 21
    loop = save(bench, "loop.s", LOOP)
    ours, peer = bench.compare(mca_compat(bench, loop), llvm_mca(bench, loop), repeat=repeat)
    yield against_llvm_mca("`mca-compat`, one loop of ten instructions", ours, peer, 0.5)

    source, program = Path(__file__).parents[2] / "examples" / "dot.c", bench.folder / "dot"
    x86 = platform.machine() == "x86_64"
    flags = ["-O3", "-march=x86-64-v3"] if x86 else ["-O3"]
    bench.measure([bench.program("mca-cc"), *flags, source, "-o", program], repeat=1)
    ours, peer = bench.compare(
        [bench.program("mca"), "analyze", program, f"--cpu={CPU if x86 else 'neoverse-v2'}"],
        [sys.executable, "-c", "pass"],
        repeat=repeat,
    )
    yield within("`mca analyze` of one marked region, beside `python -c pass`", ours, peer, 4)


def _regions(bench: Bench) -> Iterator[Row]:
    blocks = real_blocks(CPU, 200 if bench.quick else 2_000)
    source = save(bench, "regions.s", as_regions(blocks))
    compat, full, peer = bench.compare(
        mca_compat(bench, source),
        [bench.program("mca"), "analyze", source, f"--cpu={CPU}", "--json"],
        llvm_mca(bench, source),
        repeat=2,
    )
    yield against_llvm_mca(f"`mca-compat`, {len(blocks):,} regions", compat, peer, 5)
    yield faster("`mca analyze --json`, the same, with bottlenecks and advice", full, peer, 1)
    for title, flags in (("the default views", []), ("`-all-views`", ["-all-views"])):
        words = ["-mtriple=x86_64", f"-mcpu={CPU}", *flags, str(source)]
        commands = ([bench.program(name), *words] for name in ("mca-compat", LLVM_MCA))
        ours, peer = bench.compare(*commands, repeat=2)
        yield against_llvm_mca(f"`mca-compat`, the same, with {title}", ours, peer, 1)


def _scans(bench: Bench) -> Iterator[Row]:
    mca, small = bench.program("mca"), _library("libzstd.so.1")
    ours, peer = bench.compare([mca, "scan", "--json", small], ["objdump", "-d", small])
    yield within("`mca scan --json` of libzstd, beside `objdump -d`", ours, peer, 4)
    if not bench.quick:
        ours = bench.measure([mca, "scan", _library("libLLVM.so.22.1")], repeat=3)
        loops = ours.stdout.partition(" has ")[2].split()[0]
        result, met = f"{ours.wall:.1f} s (wall)", ours.wall <= 5
        yield Row(f"`mca scan` of libLLVM, {loops} loops", ours, "none", result, "at most 5 s", met)


def _library(name: str) -> Path:
    library = next(Path("/usr/lib").glob(f"*-linux-gnu/{name}"), None)
    if library is None:
        raise BenchmarkError(f"{name} is not installed")
    return library
