"""Folding the event log into llvm-mca's dispatch, scheduler, retire and register-file figures."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from llvmplug.analysis.compat.log import rows
from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Event, Stall, Timing


@dataclass(frozen=True)
class Queue:
    """How full a buffer was at the ends of cycles."""

    name: str
    size: int
    average: float
    most: int


@dataclass(frozen=True)
class Renaming:
    """The use of one register file. A `size` of 0 is unbounded."""

    name: str
    size: int
    mappings: int
    most_mappings: int
    moves: int
    eliminated_moves: int
    zero_moves: int
    most_eliminated_in_a_cycle: int


@dataclass(frozen=True)
class Statistics:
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


def _histogram(by_cycle: Mapping[int, int], cycles: int) -> dict[int, int]:
    counts = Counter(by_cycle.values()) + Counter({0: cycles - len(by_cycle)})
    return dict(sorted(counts.items()))


def _queue(name: str, size: int, changes: Mapping[int, int], cycles: int) -> Queue:
    """`changes` gives the net growth in each cycle, in order."""
    level = most = area = 0
    for cycle, change in changes.items():
        level += change
        most = max(most, level)
        area += change * (cycles - cycle)
    return Queue(name, size, area / cycles, most)


def _renaming(log: memoryview, model: CpuModel) -> tuple[Renaming, ...]:
    count = len(model.register_files)
    taken, live, most, moves, zeros = ([0] * count for _ in range(5))
    eliminated: list[Counter[int]] = [Counter() for _ in range(count)]
    take, free, move = map(int, (Event.REGISTERS_TAKEN, Event.REGISTERS_FREED, Event.MOVE))
    for kind, cycle, _, file, value in rows(log):
        if kind == take:
            taken[file] += value
            live[file] += value
            most[file] = max(most[file], live[file])
        elif kind == free:
            live[file] -= value
        elif kind == move:
            moves[file] += 1
            eliminated[file][cycle] += value & 1
            zeros[file] += value >> 1
    return tuple(
        Renaming(
            file.name,
            file.size,
            taken[index],
            most[index],
            moves[index],
            eliminated[index].total(),
            zeros[index],
            max(eliminated[index].values(), default=0),
        )
        for index, file in enumerate(model.register_files)
    )


def fold_statistics(
    log: memoryview, model: CpuModel, timings: Sequence[Timing], cycles: int
) -> Statistics:
    """The statistics of a run of `cycles` cycles."""
    stalls = dict.fromkeys(Stall, 0)
    dispatched: Counter[int] = Counter()
    issued: Counter[int] = Counter()
    retired: Counter[int] = Counter()
    window: Counter[int] = Counter()
    buffers: defaultdict[int, Counter[int]] = defaultdict(Counter)
    # A memory queue's entry is held from dispatch until execution ends, not just until issue.
    memory_queues = (model.load_queue, model.store_queue)
    queues = [
        [
            queue
            for queue, used in zip(memory_queues, (timing.may_load, timing.may_store), strict=True)
            if used and queue is not None
        ]
        for timing in timings
    ]
    size, newest = len(timings), -1
    for kind, cycle, execution, value, _ in rows(log):
        match kind:
            case Event.DISPATCHED:
                dispatched[cycle] += value
                window[cycle] += value
                for queue in queues[execution % size] if execution != newest else ():
                    buffers[queue][cycle] += 1
                newest = execution
            case Event.ISSUED:
                issued[cycle] += timings[execution % size].micro_ops
            case Event.EXECUTED:
                for queue in queues[execution % size]:
                    buffers[queue][cycle] -= 1
            case Event.RETIRED:
                retired[cycle] += 1
                window[cycle] -= timings[execution % size].micro_ops
            case Event.BUFFER_TAKEN | Event.BUFFER_FREED if value not in memory_queues:
                buffers[value][cycle] += 1 if kind == Event.BUFFER_TAKEN else -1
            case Event.STALLED:
                stalls[Stall(value)] += 1
    schedulers = [
        _queue(resource.name, resource.buffer_size, buffers[index], cycles)
        for index, resource in enumerate(model.resources)
    ]
    return Statistics(
        cycles,
        stalls,
        _histogram(dispatched, cycles),
        _histogram(issued, cycles),
        _histogram(retired, cycles),
        tuple(queue for queue in schedulers if queue.size > 0),
        any(queue.most for queue in schedulers),
        _queue("", model.reorder_buffer, window, cycles),
        _renaming(log, model),
    )
