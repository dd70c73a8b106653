"""llvm-mca 22's total cycles for blocks of our own, so that parity is tested without it.

Run `python -m tests.machine.recorded` with scripts/ on PYTHONPATH to record them again.
"""

import csv
from functools import cache

from reference import Block, llvm_mca_cycles

from llvmplug.machine.cpus import all_cpus
from tests.machine.assembling import assemble_lines
from tests.machine.random_blocks import TEMPLATES, random_blocks
from tests.tools import ROOT

FOLDER = ROOT / "tests" / "data" / "llvm-mca"
MODELS = [cpu for cpu in all_cpus() if cpu.name == cpu.schedule]


def assembled_blocks(architecture, count, seed):
    texts = random_blocks(architecture, count, seed)
    codes = iter(assemble_lines(architecture, [line for text in texts for line in text]))
    return [Block(b"".join(next(codes) for _ in text), tuple(text)) for text in texts]


@cache
def recorded(architecture):
    """A row for each block: its `hex`, and its cycles under each model's name, or "" if refused."""
    with open(FOLDER / f"{architecture}.csv", newline="") as stream:
        return list(csv.DictReader(stream))


def recorded_blocks(architecture):
    return [bytes.fromhex(row["hex"]) for row in recorded(architecture)]


def record(architecture):
    blocks = assembled_blocks(architecture, 120, seed=1)
    names = [cpu.name for cpu in MODELS if cpu.architecture == architecture]
    columns = [llvm_mca_cycles(architecture, name, blocks) for name in names]
    FOLDER.mkdir(exist_ok=True)
    with open(FOLDER / f"{architecture}.csv", "w", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(["hex", *names])
        for block, *cycles in zip(blocks, *columns, strict=True):
            writer.writerow([block.code.hex(), *(c if isinstance(c, int) else "" for c in cycles)])


if __name__ == "__main__":
    for name in TEMPLATES:
        record(name)
