"""What goes into the simulator and what comes out of it."""

from typing import NamedTuple

from llvmplug.machine.shared.program import Limit as Limit
from llvmplug.machine.shared.records import Delay as Delay
from llvmplug.machine.shared.records import Wait as Wait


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
    # Under LLVM's rules: a queue before dispatch, and how many instructions may enter it a cycle.
    micro_op_queue: int = 0
    decoder_throughput: int = 0
    # Under LLVM's rules: whether to leave out x86's fences and stack engine.
    plain: bool = False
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


class Spread(NamedTuple):
    """The cycles an iteration for which each of `CpuModel.ports` is held."""

    by_instruction: tuple[tuple[float, ...], ...]
    total: tuple[float, ...]


class Simulation(NamedTuple):
    """The result of one run."""

    total_cycles: int
    # The steady state, whatever the number of iterations.
    cycles_per_iteration: float
    timings: tuple[Timing, ...]
    # What each instruction waits for in the steady state.
    dependencies: tuple[Dependency, ...]
    spread: Spread
    # A lifetime for each instruction of the iterations asked for, in program order.
    timeline: tuple[Lifetime, ...]
