"""What the benchmarks against llvm-mca share: inputs, commands, and the check of cycle counts."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from corpus import draw
from reference import LLVM_MCA, SUMMARY_ONLY, Block

from benchmarks.harness import Bench, Command, Row, Usage
from llvmplug.machine.cpus import find_cpu
from llvmplug.machine.decoder import decode
from llvmplug.machine.extensions import missing_extension

CPU = "skylake"


def real_blocks(cpu: str, count: int) -> list[Block]:
    """Distinct blocks from real libraries that `cpu` can run and llvm-mca takes."""
    found = find_cpu(cpu)

    def runs(block: Block) -> bool:
        instructions = decode(found.architecture, block.code)
        return not any(missing_extension(each, found.features) for each in instructions)

    return draw(found.architecture, count, keep=runs, cpu=cpu)


def save(bench: Bench, name: str, text: str) -> Path:
    """Write a scratch file."""
    path = bench.folder / name
    path.write_text(text)
    return path


def summary_command(program: str, path: Path, cpu: str, iterations: int) -> Command:
    """The same command line for llvm-mca and mca-compat: the summary view alone."""
    target = [f"-mtriple={find_cpu(cpu).architecture}", f"-mcpu={cpu}"]
    return [program, *target, f"-iterations={iterations}", *SUMMARY_ONLY, path]


def llvm_mca(bench: Bench, path: Path, cpu: str = CPU, iterations: int = 100) -> Command:
    """llvm-mca's command."""
    return summary_command(bench.program(LLVM_MCA), path, cpu, iterations)


def mca_compat(bench: Bench, path: Path, cpu: str = CPU, iterations: int = 100) -> Command:
    """mca-compat's command."""
    return summary_command(bench.program("mca-compat"), path, cpu, iterations)


def mca_blocks(
    bench: Bench, blocks: Sequence[Block], *flags: str, cpu: str = CPU, model: str = "llvm"
) -> Command:
    """The command of `mca blocks`."""
    listing = "".join(f"{block.code.hex()}\n" for block in blocks)
    path = save(bench, f"{cpu}-{len(listing)}.txt", listing)
    return [bench.program("mca"), "blocks", path, f"--cpu={cpu}", f"--model={model}", *flags]


def total_cycles(usage: Usage) -> list[str]:
    """The cycles of each block, from a summary or from the CSV of `mca blocks`."""
    if usage.stdout.startswith("hex,"):
        csv.field_size_limit(len(usage.stdout))
        return [row["total_cycles"] for row in csv.DictReader(usage.stdout.splitlines())]
    return re.findall(r"Total Cycles: +(\d+)", usage.stdout)


def against_llvm_mca(case: str, ours: Usage, peer: Usage, at_least: float) -> Row:
    """A row that is met only with the speed, less memory, and every cycle count the same."""
    pairs = list(zip(total_cycles(ours), total_cycles(peer), strict=True))
    equal = sum(mine == theirs for mine, theirs in pairs)
    ratio = peer.cpu / ours.cpu
    return Row(
        case,
        ours,
        peer,
        f"{ratio:.1f} times as fast; {equal:,} of {len(pairs):,} counts equal",
        f"at least {at_least:g}, in less memory",
        ratio >= at_least and ours.peak_memory < peer.peak_memory and 0 < equal == len(pairs),
    )
