"""Compare the total cycles of `--model llvm` with llvm-mca 22's, on blocks of real libraries."""

import argparse
import csv
from collections.abc import Sequence
from dataclasses import dataclass

from corpus import draw
from reference import Block, disassemble, llvm_mca_cycles

from llvmplug.machine.batch import predict_blocks
from llvmplug.machine.cpus import Cpu, all_cpus, find_cpu
from llvmplug.machine.model import load_model

TARGET = 0.99


@dataclass(frozen=True)
class Comparison:
    """A block that we refuse is a miss. Those that llvm-mca refuses are only counted."""

    compared: int
    peer_refused: int
    misses: tuple[tuple[Block, int | str, int], ...]

    @property
    def share(self) -> float:
        return 1 - len(self.misses) / self.compared


def compare(cpu: Cpu, blocks: Sequence[Block]) -> Comparison:
    theirs = llvm_mca_cycles(cpu.architecture, cpu.name, blocks)
    rows = predict_blocks(load_model(cpu, "llvm"), [block.code for block in blocks])
    ours = [row if isinstance(row, str) else row[1] for row in rows]
    taken = [(b, o, t) for b, o, t in zip(blocks, ours, theirs, strict=True) if isinstance(t, int)]
    misses = tuple(row for row in taken if row[1] != row[2])
    return Comparison(len(taken), len(blocks) - len(taken), misses)


def _drawn(cpu: Cpu, count: int, seed: int) -> Comparison:
    """`count` blocks that llvm-mca takes; its refusals are those of as many drawn freely."""
    label = f"{seed}-{cpu.name}"
    free = draw(cpu.architecture, count, label)
    refused = sum(isinstance(row, str) for row in llvm_mca_cycles(cpu.architecture, cpu.name, free))
    taken = compare(cpu, draw(cpu.architecture, count, label, cpu=cpu.name) if refused else free)
    return Comparison(taken.compared, refused, taken.misses)


def _listed(cpu: Cpu, path: str) -> Comparison:
    with open(path, newline="", encoding="utf-8") as stream:
        codes = [bytes.fromhex(row["hex"]) for row in csv.DictReader(stream)]
    blocks = [block for block in disassemble(cpu.architecture, codes) if block]
    print(
        f"({len(codes) - len(blocks)} of {len(codes)} blocks have no text that keeps their bytes)"
    )
    return compare(cpu, blocks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cpus", nargs="*", help="default: one CPU for each distinct model")
    parser.add_argument("--blocks", type=int, default=1000, help="for each CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--file", help="take the blocks from the hex column of this CSV instead")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="the N shortest misses")
    options = parser.parse_args()
    cpus = [*map(find_cpu, options.cpus)] or [c for c in all_cpus() if c.name == c.schedule]
    print("| Model | Compared | Equal | llvm-mca refused |\n|---|---|---|---|")
    worst = 1.0
    for cpu in cpus:
        result = (
            _listed(cpu, options.file)
            if options.file
            else _drawn(cpu, options.blocks, options.seed)
        )
        print(
            f"| {cpu.name} | {result.compared} | {result.share:.2%} | {result.peer_refused} |",
            flush=True,
        )
        for block, ours, theirs in sorted(result.misses, key=lambda m: len(m[0].lines))[
            : options.show
        ]:
            print(f"    {ours} for {theirs}: {'; '.join(block.lines)}")
        worst = min(worst, result.share)
    return int(worst < TARGET)
