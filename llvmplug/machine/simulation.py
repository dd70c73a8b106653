"""What goes into the simulator and what comes out of it."""

from enum import IntEnum, IntFlag
from typing import NamedTuple


class Limit(IntFlag):
    """Something that can hold code back, and that a what-if run can lift."""

    NONE = 0
    FRONT_END = 1  # fetch and decode
    WIDTH = 2  # rename and retire
    PORTS = 4
    REGISTERS = 8  # dependencies through registers
    MEMORY = 16  # dependencies through memory
    WINDOW = 32  # reorder buffer, schedulers, register files, load and store queues


class Settings(NamedTuple):
    """How to run one simulation. A size of 0 leaves the CPU's own."""

    iterations: int = 100
    # Whether the code ends in a taken branch to its start, or is laid end to end.
    loop: bool = True
    dispatch_width: int = 0
    load_queue: int = 0
    store_queue: int = 0
    register_file_size: int = 0
    no_alias: bool = True
    call_latency: int = 100
    # Cycles from a load's address to its data; 0 leaves the first-level cache's.
    load_latency: int = 0
    lifted: Limit = Limit.NONE
    # Indices into `CpuModel.ports` that never make an instruction wait.
    free_ports: frozenset[int] = frozenset()
    # Indices of instructions that do not wait for earlier iterations.
    broken: frozenset[int] = frozenset()
    # Turns off skipping ahead, which changes the time taken and never the result.
    step_every_cycle: bool = False


class Timing(NamedTuple):
    """What the model says of one instruction, taken alone."""

    micro_ops: int
    latency: int
    reciprocal_throughput: float
    # (index into `CpuModel.resources`, first cycle, cycle of release), as LLVM's model lists them.
    resource_cycles: tuple[tuple[int, int, int], ...]
    # The same after cycles of a group's members are taken out of the group: (resource, cycles).
    net_resource_cycles: tuple[tuple[int, int], ...]
    may_load: bool
    may_store: bool
    has_side_effects: bool
    load_barrier: bool
    store_barrier: bool
    is_call: bool
    is_return: bool
    zero_idiom: bool
    # The latency that a consumer with the best ReadAdvance sees.
    bypass_latency: int = 0
    # The rest are set by the tuned model alone.
    eliminated: bool = False
    fused_with_next: bool = False
    failed_forwarding: bool = False
    # A load that might read what the code stores, and is assumed not to.
    assumed_no_alias: bool = False
    # The timing is a placeholder or a guess.
    guessed: bool = False


class Dependency(NamedTuple):
    """In the steady state, `consumer` waits for `producer` of `distance` iterations earlier.

    `latency` runs from issue to issue. Latencies summed round a cycle of these, over the sum of
    distances, bound the cycles of an iteration. An instruction's write-back of its address is a
    node of its own in such a cycle.
    """

    producer: int
    consumer: int
    distance: int
    latency: int
    # LLVM's name of the register, or None for a dependency through memory.
    register: str | None
    from_update: bool = False
    to_update: bool = False


class Wait(IntEnum):
    """What an instruction last waited for before it issued."""

    NOTHING = 0
    REGISTER = 1
    MEMORY = 2
    PORT = 3


class Delay(IntEnum):
    """What kept an instruction from dispatching in the cycle of the one before it."""

    NOTHING = 0
    FRONT_END = 1
    WIDTH = 2
    WINDOW = 3


class Lifetime(NamedTuple):
    """The cycles at which one execution of an instruction passed each stage."""

    dispatched: int
    ready: int
    issued: int
    executed: int
    retired: int
    delay: Delay
    wait: Wait
    # The execution waited for, as iteration * instructions + index; or, for PORT, the port.
    blocker: int | None


class Simulation(NamedTuple):
    """The result of one run."""

    total_cycles: int
    # The steady state, whatever the number of iterations.
    cycles_per_iteration: float
    timings: tuple[Timing, ...]
    # Cycles an iteration that each instruction holds each of `CpuModel.ports`.
    pressure: tuple[tuple[float, ...], ...]
    # A lifetime for each instruction of the iterations asked for, in program order.
    timeline: tuple[Lifetime, ...]


class Event(IntEnum):
    """The kinds of row in an event log. A row is (kind, cycle, execution, a, b), five int32.

    `execution` is iteration * instructions + index. Rows come in order of cycle. Each kind of
    pressure opens with a row whose `execution` is -1, and has one more for each that suffers it.
    """

    DISPATCHED = 0  # a: micro-ops this cycle; repeated while a wide instruction carries over
    REGISTERS_TAKEN = 1  # a: register file, b: count
    READY = 2
    ISSUED = 3
    PORT_USED = 4  # follows ISSUED; a: index into `CpuModel.ports`, b: cycles
    EXECUTED = 5
    RETIRED = 6
    REGISTERS_FREED = 7  # a: register file, b: count
    STALLED = 8  # a: Stall
    BUFFER_TAKEN = 9  # a: index into `CpuModel.resources`
    BUFFER_FREED = 10  # a: likewise
    MOVE = 11  # a candidate for elimination; a: register file, b: 1 if eliminated + 2 if of zero
    PORT_PRESSURE = 12  # a, b: low and high half of the busy resources' mask (`Resource.mask`)
    REGISTER_PRESSURE = 13
    MEMORY_PRESSURE = 14
    CRITICAL_REGISTER = 15  # precedes ISSUED; a: producer, b: register + (cycles << 16)
    CRITICAL_MEMORY = 16  # precedes ISSUED; a: producer, b: cycles
    CRITICAL_PORTS = 17  # precedes ISSUED; a, b: the mask of resources last found busy


class Stall(IntEnum):
    """Why dispatch stopped."""

    REGISTER_FILE = 0
    REORDER_BUFFER = 1
    SCHEDULER = 2
    LOAD_QUEUE = 3
    STORE_QUEUE = 4
    GROUP = 5
