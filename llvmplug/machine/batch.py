"""Predicting many blocks of machine code. Cheap to import: a batch's start-up is benchmarked."""

from collections.abc import Sequence

from llvmplug.machine import _core
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.extensions import lacking_extensions, lacking_flags
from llvmplug.machine.instruction_set import opcode_names
from llvmplug.machine.limits import MAX_INSTRUCTIONS, MAX_ITERATIONS, check_limit
from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.batch import Refusal

Prediction = tuple[float, int] | str


def _refusal(model: CpuModel, reason: int, offset: int, opcode: int, requirement: int) -> str:
    cpu = model.cpu
    if reason == Refusal.EMPTY:
        return "the block is empty"
    if reason == Refusal.UNDECODABLE:
        return f"the bytes at offset {offset} are not an {cpu.architecture} instruction"
    if reason == Refusal.TOO_LONG:
        return f"the block has more than the limit of {MAX_INSTRUCTIONS:,} instructions"
    what = f"{opcode_names(cpu.architecture)[opcode]} at offset {offset}"
    if extension := lacking_extensions(cpu.architecture, cpu.features)[requirement]:
        return f"{what} needs {extension}, which {cpu.name} lacks"
    return f"the model of {cpu.name} has no timing for {what}"


def _lacking(model: CpuModel) -> bytes:
    """The requirements to refuse. On x86, llvm-mca runs whatever its model has a timing for."""
    cpu = model.cpu
    if model.kind == "llvm" and not ARCHITECTURES[cpu.architecture].llvm_checks_extensions:
        return b""
    return lacking_flags(cpu.architecture, cpu.features)


def predict_blocks(
    model: CpuModel, blocks: Sequence[bytes], iterations: int = 100, jobs: int = 1
) -> list[Prediction]:
    """For each block, (cycles_per_iteration, total_cycles) or why it has none."""
    check_limit("iterations", iterations, MAX_ITERATIONS, least=1)
    rows = _core.predict_blocks(
        model.handle,
        tuple(blocks),
        iterations,
        min(jobs, len(blocks)),
        _lacking(model),
        MAX_INSTRUCTIONS,
    )
    return [_refusal(model, *row[1:]) if row[0] is None else row for row in rows]
