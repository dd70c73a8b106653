"""Running instructions, given in the order in which they execute, through the C simulator."""

from collections.abc import Sequence
from functools import lru_cache

from llvmplug.errors import LimitError, McaError
from llvmplug.machine import _core, limits
from llvmplug.machine.instruction import Instruction, Outline
from llvmplug.machine.instruction_set import register_names
from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.code import Want
from llvmplug.machine.shared.records import LIFETIME
from llvmplug.machine.simulation import (
    Delay,
    Dependency,
    Lifetime,
    Settings,
    Simulation,
    Spread,
    Timing,
    Wait,
)
from llvmplug.machine.timings import timings

DEFAULTS = Settings()

Instructions = Sequence[Instruction | Outline]

# Plain numbers, since looking up or combining the members of a Flag is slow.
_TOTAL, _STEADY, _TIMINGS, _DEPENDENCIES, _PRESSURE, _EVERY_CYCLE, _STATISTICS, _BOTTLENECKS = map(
    int, Want
)
_DELAYS, _WAITS = tuple(Delay), tuple(Wait)


class UnsupportedInstruction(McaError):
    """The model has no timing for the instruction at `index`."""

    def __init__(self, message: str, index: int) -> None:
        super().__init__(message)
        self.index = index


@lru_cache(maxsize=256)
def _settings_row(settings: Settings) -> tuple[int, ...]:
    """All but `broken`."""
    limits.check_limit("iterations", settings.iterations, limits.MAX_ITERATIONS, least=1)
    limits.check_limit("the dispatch width", settings.dispatch_width, limits.MAX_DISPATCH_WIDTH)
    limits.check_limit("the latency of a call", settings.call_latency, limits.MAX_LATENCY)
    limits.check_limit("the latency of a load", settings.load_latency, limits.MAX_LATENCY)
    sizes = (settings.load_queue, settings.store_queue, settings.register_file_size)
    return (
        settings.iterations,
        settings.loop,
        settings.dispatch_width,
        *(min(size, 2**31 - 1) for size in sizes),
        settings.no_alias,
        settings.call_latency,
        settings.load_latency,
        settings.micro_op_queue,
        settings.decoder_throughput,
        settings.plain,
        settings.lifted,
        sum(1 << port for port in settings.free_ports),
    )


def _lifetime(row: tuple[int, ...]) -> Lifetime:
    dispatched, ready, issued, executed, retired, delay, wait, blocker = row
    cause = _DELAYS[delay], _WAITS[wait], blocker if blocker >= 0 else None
    return Lifetime(dispatched, ready, issued, executed, retired, *cause)


class Runnable:
    """Instructions that the C core has decoded for one model, to be run under any settings."""

    def __init__(self, model: CpuModel, instructions: Instructions) -> None:
        count = len(instructions)
        limits.check_limit("the number of instructions", count, limits.MAX_INSTRUCTIONS, least=1)
        if instructions[0].architecture != model.cpu.architecture:
            raise McaError(
                f"{model.cpu.name} is an {model.cpu.architecture} CPU, "
                f"and this code is {instructions[0].architecture}"
            )
        self._model, self._instructions = model, instructions
        self._handle = _core.open_code(model.handle, tuple(instructions))

    def _run(self, settings: Settings, wanted: int, timeline: int = 0) -> "_core.Simulated":
        model, broken = self._model, b""
        if settings.broken:
            broken = bytes(map(settings.broken.__contains__, range(len(self._instructions))))
            settings = settings._replace(broken=frozenset())
        row: tuple[int | bytes, ...] = (*_settings_row(settings), broken)
        wanted |= _EVERY_CYCLE * settings.step_every_cycle
        naming = wanted & _DEPENDENCIES and (Dependency, register_names(model.cpu.architecture))
        try:
            return _core.simulate(self._handle, row, wanted, timeline, naming)
        except LookupError as error:
            index = error.args[0]
            name = self._instructions[index].name
            message = f"the model of {model.cpu.name} has no timing for {name}"
            raise UnsupportedInstruction(message, index) from None

    def last_lacking(self, lacking: bytes) -> tuple[int, int] | None:
        """The index and requirement of the last instruction whose requirement is flagged."""
        return _core.last_lacking(self._handle, lacking)

    def describe(self, settings: Settings) -> tuple[Timing, ...]:
        """What the model says of each instruction."""
        return timings(self._model, self._run(settings, _TIMINGS)[2])

    def steady_cycles(self, settings: Settings) -> float:
        """The cycles of an iteration in the steady state."""
        return self._run(settings, _STEADY)[1]

    def total_cycles(self, settings: Settings) -> int:
        """The cycles of all the iterations, from an empty pipeline."""
        return self._run(settings, _TOTAL)[0]

    def spread(self, settings: Settings) -> Spread:
        """How the iterations load the ports."""
        return Spread(*self._run(settings, _TOTAL | _PRESSURE)[4])

    def simulate(
        self, settings: Settings, timeline: int = 0, pressure: bool = True, steady: bool = True
    ) -> Simulation:
        """Run the code, and keep the lifetimes of its first `timeline` iterations.

        Without `pressure`, the spread is empty. Without `steady`, so are the dependencies, and the
        cycles per iteration are 0.
        """
        timeline = min(timeline, settings.iterations)
        rows = timeline * len(self._instructions)
        limits.check_limit("the number of rows in a timeline", rows, limits.MAX_TIMELINE_ROWS)
        wanted = _TOTAL | _TIMINGS | _PRESSURE * pressure | (_STEADY | _DEPENDENCIES) * steady
        total, cycles, keys, links, spread, lifetimes, _, _ = self._run(settings, wanted, timeline)
        lives = tuple(map(_lifetime, LIFETIME.each(lifetimes)))
        return Simulation(total, cycles, timings(self._model, keys), links, Spread(*spread), lives)

    def counts(
        self, settings: Settings, statistics: bool, bottlenecks: bool
    ) -> tuple[Sequence[bytes], Sequence[bytes]]:
        """The arrays of statistics.h and of bottlenecks.h in runtime/sim/observe, if asked for."""
        assert not self._model.is_tuned
        instructions = len(self._instructions) * settings.iterations
        if instructions > limits.MAX_COUNTED or self.total_cycles(settings) > limits.MAX_COUNTED:
            raise LimitError(
                f"these views need more than the limit of {limits.MAX_COUNTED:,} instructions "
                "or cycles. Ask for fewer iterations."
            )
        wanted = _TOTAL | _STATISTICS * statistics | _BOTTLENECKS * bottlenecks
        return self._run(settings, wanted)[6:]


def describe(
    model: CpuModel, instructions: Instructions, settings: Settings = DEFAULTS
) -> tuple[Timing, ...]:
    """`Runnable.describe`, for code that is needed once."""
    return Runnable(model, instructions).describe(settings)


def simulate(
    model: CpuModel,
    instructions: Instructions,
    settings: Settings = DEFAULTS,
    timeline_iterations: int = 0,
) -> Simulation:
    """`Runnable.simulate`, for code that is needed once."""
    return Runnable(model, instructions).simulate(settings, timeline_iterations)
