"""Checks what we read from a binary against llvm-objdump and llvm-symbolizer.

Loops: every loop that we find must start and end on the disassembler's instructions. And where the
disassembler shows a conditional branch back over straight code with no calls, we must find it.
Lines: each instruction of those loops must have the symbolizer's file and line, and so must each
inlined call that led to it. For MSVC's code only the outermost position is compared, since the
symbolizer misplaces what follows a gap in an inlined call, against llvm-pdbutil's dump of it.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from typing import NamedTuple

from llvmplug.flow.program import Program
from llvmplug.objects.debug_info import source_path
from llvmplug.objects.files import members
from llvmplug.regions.all_loops import LoopSearch

_INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(\S+)(.*)", re.MULTILINE)
_TARGET = re.compile(r"\b0x([0-9a-f]+)(?: <.*)?$")
_CONDITIONAL = re.compile(r"j(?!mp)\w+|b\.\w+|[ct]bn?z")
_LEAVES = re.compile(r"j\w+|ret\w*|ud2|int3|b|br\w*|b\.\w+|[ct]bn?z|udf|call\w*|bl\w*|<unknown>")


class Comparison(NamedTuple):
    """What was compared, and the addresses at which we differ."""

    loops: int
    invented: list[int]
    simple_loops: int
    missed: list[int]
    positions: int
    misplaced: list[int]


def _output(*command: str, text: str = "") -> str:
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout


def _disassembled(path: str) -> tuple[list[int], dict[int, int]]:
    """The addresses of the instructions, and the last address of each simple loop by its first."""
    addresses, loops, run_start = [], {}, 0
    listing = _output("llvm-objdump-22", "-d", "--no-show-raw-insn", path)
    for digits, name, operands in _INSTRUCTION.findall(listing):
        addresses.append(address := int(digits, 16))
        target = _TARGET.search(operands) if _CONDITIONAL.fullmatch(name) else None
        if target and run_start < int(target[1], 16) < address:
            loops[int(target[1], 16)] = address
        if _LEAVES.fullmatch(name):
            run_start = address
    known = set(addresses)
    return addresses, {first: last for first, last in loops.items() if first in known}


def _symbolized(path: str, addresses: list[int]) -> list[list[tuple[str, int]]]:
    """For each address, its position and those of the calls around it."""
    text = "".join(f"{address:#x}\n" for address in addresses)
    answers = _output("llvm-symbolizer-22", "--output-style=JSON", f"--obj={path}", text=text)
    return [
        [(source_path(frame["FileName"]), frame["Line"]) for frame in json.loads(line)["Symbol"]]
        for line in answers.splitlines()
    ]


def compare(path: str, like: str | None = None, most_positions: int = 5000) -> Comparison:
    """`path` is a linked file. The symbolizer reads `like`, if it cannot read that."""
    (member,) = members(path, path, [])
    program = Program(member, [])
    search = LoopSearch(program, Counter())
    loops = [sketch for area in search.units() for sketch in search.sketches(area)[0]]
    addresses, simple = _disassembled(path)
    starts = set(addresses)
    invented = [loop.header for loop in loops if not {loop.header, loop.top} <= starts]
    tops = {loop.top for loop in loops} | {loop.header for loop in loops}
    missed = [first for first, last in simple.items() if tops.isdisjoint(range(first, last + 1))]

    ours: dict[int, list[tuple[str, int]]] = {}
    by_msvc, misplaced = set(), []
    for loop in loops:
        unit = program.debug.unit_of(loop.top) if program.debug else None
        if unit and len(ours) < most_positions:
            for stretch in unit.stretches(loop.top, loop.end):
                inside = starts.intersection(range(stretch.begin, stretch.end))
                misplaced += [] if stretch.begin in inside else [stretch.begin]
                ours.update({at: [frame[:2] for frame in stretch.frames()] for at in inside})
                by_msvc |= inside if unit.producer.startswith("Microsoft") else set()
    theirs = _symbolized(like or path, list(ours)) if ours else []
    for (address, mine), other in zip(ours.items(), theirs, strict=True):
        first = -1 if address in by_msvc else 0
        if [p for p in mine[first:] if p[1]] != [p for p in other[first:] if p[1]]:
            misplaced.append(address)
    return Comparison(len(loops), invented, len(simple), missed, len(ours), misplaced)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE", help="a linked file of any format")
    agreed = True
    for path in parser.parse_args().files:
        found = compare(path)
        print(path)
        for count, what, wrong, how in (
            (found.loops, "loops", found.invented, "are not on instructions"),
            (found.simple_loops, "simple loops", found.missed, "were missed"),
            (found.positions, "source positions", found.misplaced, "differ"),
        ):
            print(f"  {len(wrong):,} of {count:,} {what} {how}", *map(hex, wrong[:5]))
            agreed = agreed and not wrong
    return 0 if agreed else 1
