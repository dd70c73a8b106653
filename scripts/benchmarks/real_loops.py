"""How close predictions come to the clock, on loops from this machine's own libraries.

Timings of single instructions cannot show how instructions get in each other's way. So this draws
loops that have no branch but the closing one, times them as `mca measure` does, and compares.

A busy neighbour only ever adds time, so each loop counts at the least time that it was seen to
take. Those times are kept in build/corpus, and every further run can only sharpen them. A fixed
fifth of the loops is held out: corrections of the model must look only at the rest.
"""

import json
import random
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from accuracy import is_held_out
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from reference import CACHE

from benchmarks.harness import Bench, BenchmarkError, Row
from llvmplug.errors import McaError
from llvmplug.files import write_atomically
from llvmplug.machine.cpus import Cpu, host_cpu
from llvmplug.machine.decoder import decode, sweep
from llvmplug.machine.extensions import missing_extension
from llvmplug.machine.instruction import Flow
from llvmplug.machine.model import CpuModel, load_model
from llvmplug.machine.simulation import Settings
from llvmplug.machine.simulator import Runnable
from llvmplug.measure.host import time_code

LOOPS, QUICK_LOOPS = 1250, 20
TARGET = 0.08
# These keep a few very large libraries and unrolled kernels from crowding out the rest.
MOST_FROM_A_LIBRARY, LONGEST_LOOP_BYTES, LARGEST_LIBRARY_BYTES = 30, 1024, 40 << 20


class Sample(NamedTuple):
    """A loop, and the least cycles that an iteration of it was seen to take."""

    library: str
    address: int
    hex: str
    cycles: float = float("inf")


def _loops_of(library: Path, cpu: Cpu) -> list[Sample]:
    with library.open("rb") as stream:
        try:
            text = ELFFile(stream).get_section_by_name(".text")
        except ELFError:
            return []  # a linker script
        code, start = (text.data(), text["sh_addr"]) if text else (b"", 0)
    branches = sweep(cpu.architecture, code, start, branches_only=True)
    loops, previous_end = [], 0
    for row, flow in enumerate(branches.flows):
        top, end = branches.targets[row] - start, branches.offsets[row] + branches.lengths[row]
        if flow == Flow.BRANCH and max(previous_end, end - LONGEST_LOOP_BYTES) <= top < end:
            loops.append(Sample(library.name, start + top, code[top:end].hex()))
        previous_end = end
    return loops


def _draw(cpu: Cpu) -> list[Sample]:
    """Distinct loops of every library, in a seeded order."""
    folder = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
    generator = random.Random(0)
    drawn: dict[str, Sample] = {}
    for library in sorted({path.resolve() for path in folder.glob("lib*.so*")}):
        if library.is_file() and library.stat().st_size <= LARGEST_LIBRARY_BYTES:
            loops = _loops_of(library, cpu)
            chosen = generator.sample(loops, min(len(loops), MOST_FROM_A_LIBRARY))
            drawn |= {loop.hex: loop for loop in chosen}
    return generator.sample(list(drawn.values()), len(drawn))


def _timed(loop: Sample, cpu: Cpu) -> Sample | None:
    """None if the loop cannot run here, or faults on scratch data."""
    try:
        code = decode(cpu.architecture, bytes.fromhex(loop.hex), loop.address)
        if any(missing_extension(each, cpu.features) for each in code):
            return None
        cycles = time_code(code).best
    except McaError:
        return None
    return loop._replace(cycles=min(cycles, loop.cycles)) if cycles else None


def saved_loops(cpu: Cpu) -> list[Sample]:
    """The loops that earlier runs timed on this CPU."""
    path = CACHE / f"loops-{cpu.name}.json"
    return [Sample(*row) for row in json.loads(path.read_text())] if path.exists() else []


def _time_loops(cpu: Cpu, count: int) -> list[Sample]:
    saved = saved_loops(cpu)
    loops = [_timed(loop, cpu) or loop for loop in saved[:count]]
    known = {loop.hex for loop in saved}
    fresh = iter(_draw(cpu) if len(loops) < count else ())
    while len(loops) < count and (loop := next(fresh, None)):
        if loop.hex not in known and (timed := _timed(loop, cpu)):
            loops.append(timed)
    if len(loops) < count:
        raise BenchmarkError(f"the libraries here hold only {len(loops)} loops that can be timed")
    CACHE.mkdir(parents=True, exist_ok=True)
    write_atomically(CACHE / f"loops-{cpu.name}.json", json.dumps(loops + saved[count:]).encode())
    return loops


def predicted_cycles(model: CpuModel, loop: Sample) -> float:
    """At the loop's real address. A loop that the model refuses counts as wholly wrong."""
    code = decode(model.cpu.architecture, bytes.fromhex(loop.hex), loop.address)
    try:
        return Runnable(model, code).steady_cycles(Settings(loop=True))
    except McaError:
        return 0.0


def _errors(model: CpuModel, loops: list[Sample]) -> list[float]:
    return [abs(predicted_cycles(model, loop) / loop.cycles - 1) for loop in loops]


def _summary(errors: list[float]) -> str:
    return f"median {median(errors):.1%}, {fmean(e <= 0.1 for e in errors):.0%} within 10%"


def run(bench: Bench) -> Iterator[Row]:
    cpu = host_cpu()
    loops = _time_loops(cpu, QUICK_LOOPS if bench.quick else LOOPS)
    for held_out, title in ((False, "that tuning may look at"), (True, "held out")):
        if part := [loop for loop in loops if is_held_out(bytes.fromhex(loop.hex)) == held_out]:
            ours, llvm = (_errors(load_model(cpu, kind), part) for kind in ("tuned", "llvm"))
            yield Row(
                f"{len(part)} real loops on {cpu.name}, {title}",
                _summary(ours),
                f"`--model llvm`: mean {fmean(llvm):.1%}, {_summary(llvm)}",
                f"mean error {fmean(ours):.1%}",
                f"at most {TARGET:.0%}" * held_out,
                fmean(ours) <= TARGET if held_out else None,
            )
