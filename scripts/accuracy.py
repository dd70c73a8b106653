"""Compare predictions with timings of real hardware, beside llvm-mca's.

Each FILE is a CSV with the columns `hex` and `cycles`, named `<cpu>-<kind>.csv`.
"""

import argparse
import csv
import hashlib
import sys
from bisect import bisect_left, bisect_right, insort
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from math import sqrt
from pathlib import Path
from statistics import fmean

from reference import disassemble, llvm_mca_cycles

from llvmplug.errors import McaError
from llvmplug.machine.batch import predict_blocks
from llvmplug.machine.cpus import Cpu, find_cpu
from llvmplug.machine.decoder import decode
from llvmplug.machine.model import load_model
from llvmplug.machine.text import instruction_text

ITERATIONS = 100


def is_held_out(code: bytes) -> bool:
    """A fixed fifth of all blocks, which no correction of the data may look at."""
    return hashlib.sha256(code).digest()[0] % 5 == 0


def read_timings(path: Path, part: str) -> list[tuple[bytes, float]]:
    with path.open(newline="", encoding="utf-8-sig") as stream:
        rows = [(bytes.fromhex(row["hex"]), float(row["cycles"])) for row in csv.DictReader(stream)]
    return [row for row in rows if part == "all" or is_held_out(row[0]) == (part == "held-out")]


def _tied_pairs(values: Iterable[object]) -> int:
    return sum(count * (count - 1) // 2 for count in Counter(values).values())


def kendall_tau(pairs: Sequence[tuple[float, float]]) -> float:
    """Tau-b: concordant less discordant pairs, allowing for ties."""
    earlier: list[float] = []
    balance = 0
    for _, tied in groupby(sorted(pairs), key=lambda pair: pair[0]):
        values = [pair[1] for pair in tied]
        balance += sum(
            bisect_left(earlier, v) - (len(earlier) - bisect_right(earlier, v)) for v in values
        )
        for value in values:
            insort(earlier, value)
    total = len(pairs) * (len(pairs) - 1) // 2
    untied = [total - _tied_pairs(pair[side] for pair in pairs) for side in (0, 1)]
    return balance / sqrt(untied[0] * untied[1]) if all(untied) else 0.0


def _row(label: str, pairs: Sequence[tuple[float, float]]) -> str:
    errors = [abs(predicted - measured) / measured for predicted, measured in pairs]
    close = fmean(error <= 0.05 for error in errors)
    return (
        f"| {label} | {len(pairs)} | {fmean(errors):.2%} | {kendall_tau(pairs):.3f} | {close:.1%} |"
    )


def _peer(cpu: Cpu, timings: Sequence[tuple[bytes, float]]) -> list[tuple[float, float]]:
    """llvm-mca on the blocks that it can be given as text, and takes."""
    texts = disassemble(cpu.architecture, [code for code, _ in timings])
    given = [(block, row[1]) for block, row in zip(texts, timings, strict=True) if block]
    cycles = llvm_mca_cycles(cpu.architecture, cpu.name, [block for block, _ in given])
    both = zip(cycles, given, strict=True)
    return [(total / ITERATIONS, row[1]) for total, row in both if isinstance(total, int)]


def report(path: Path, part: str, worst: int, peer: bool) -> None:
    cpu = find_cpu(path.stem.rpartition("-")[0])
    timings = read_timings(path, part)
    rows = predict_blocks(load_model(cpu, "tuned"), [code for code, _ in timings], ITERATIONS)
    # A block that we refuse counts as wholly wrong.
    ours = [(0.0 if isinstance(r, str) else r[0], t[1]) for r, t in zip(rows, timings, strict=True)]
    print(_row(f"{path.stem} | mca", ours))
    if peer:
        print(_row(f"{path.stem} | llvm-mca", _peer(cpu, timings)), flush=True)
    for index in sorted(range(len(ours)), key=lambda i: -abs(ours[i][0] / ours[i][1] - 1))[:worst]:
        row = rows[index]
        code = () if isinstance(row, str) else decode(cpu.architecture, timings[index][0])
        text = "; ".join(map(instruction_text, code[:8])) + "; ..." * (len(code) > 8)
        print(f"    {ours[index][0]:.2f} for {ours[index][1]:.2f}: {text or row}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--part", choices=("all", "training", "held-out"), default="all")
    parser.add_argument("--worst", type=int, default=3, metavar="N", help="blocks to show")
    parser.add_argument("--no-peer", action="store_true", help="leave llvm-mca out")
    options = parser.parse_args()
    print("| File | Tool | Blocks | Mean error | Kendall's tau | Within 5% |\n" + "|---" * 6 + "|")
    for path in options.files:
        try:
            report(path, options.part, options.worst, not options.no_peer)
        except (McaError, OSError, ValueError, KeyError) as error:
            print(f"accuracy: {path}: {error!r}", file=sys.stderr)
            return 2
    return 0
