"""llvm-mca's dispatch, scheduler, retire and register-file figures, from the simulator's counts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.statistics import FILE_USE, FULLNESS, Buffer, Stall


class Queue(NamedTuple):
    """How full a buffer was at the ends of cycles."""

    name: str
    size: int
    average: float
    most: int


class Renaming(NamedTuple):
    """The use of one register file. A `size` of 0 is unbounded."""

    name: str
    size: int
    mappings: int
    most_mappings: int
    moves: int
    eliminated_moves: int
    zero_moves: int
    most_eliminated_in_a_cycle: int


class Statistics(NamedTuple):
    """A histogram gives, for each count seen in a cycle, the number of such cycles."""

    cycles: int
    stalls: Mapping[Stall, int]
    dispatched: Mapping[int, int]
    issued: Mapping[int, int]
    retired: Mapping[int, int]
    schedulers: tuple[Queue, ...]
    any_scheduler_used: bool
    reorder_buffer: Queue
    # The first stands for all registers together.
    register_files: tuple[Renaming, ...]


def _histogram(array: bytes, cycles: int) -> dict[int, int]:
    counted = memoryview(array).cast("q")[1:]
    return {count: seen for count, seen in enumerate([cycles - sum(counted), *counted]) if seen}


def read_statistics(arrays: Sequence[bytes], model: CpuModel, cycles: int) -> Statistics:
    """The statistics of a run of `cycles` cycles, from what `Runnable.counts` gave."""
    stalls, dispatched, issued, retired, buffers, files = arrays
    mosts, sums, *_ = FULLNESS.columns(buffers)

    def queue(name: str, size: int, row: int) -> Queue:
        return Queue(name, size, sums[row] / cycles, mosts[row])

    memory_rows = {model.load_queue: Buffer.LOADS, model.store_queue: Buffer.STORES}
    rows = [
        memory_rows.get(index, index + Buffer.RESOURCES) for index in range(len(model.resources))
    ]
    return Statistics(
        cycles,
        dict(zip(Stall, memoryview(stalls).cast("q"), strict=True)),
        _histogram(dispatched, cycles),
        _histogram(issued, cycles),
        _histogram(retired, cycles),
        tuple(
            queue(resource.name, resource.buffer_size, row)
            for resource, row in zip(model.resources, rows, strict=True)
            if resource.buffer_size > 0
        ),
        any(map(mosts.__getitem__, rows)),
        queue("", model.reorder_buffer, Buffer.REORDER),
        tuple(
            Renaming(file.name, file.size, *use[:6])
            for file, use in zip(model.register_files, FILE_USE.each(files), strict=False)
        ),
    )
