"""From one path to its prediction."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache

from llvmplug.analysis import limits
from llvmplug.analysis.advice import advise
from llvmplug.analysis.advice.branchless import Guessing
from llvmplug.analysis.explain.bottleneck import diagnose_repeated, diagnose_single_pass
from llvmplug.analysis.explain.branches import branch_stalls
from llvmplug.analysis.explain.cache_misses import cache_stalls
from llvmplug.analysis.explain.elements import Work, copies_of_body
from llvmplug.analysis.explain.flags import instruction_notes, path_flags
from llvmplug.analysis.explain.placement import cycles_if_aligned
from llvmplug.analysis.explain.stalls import Stalls
from llvmplug.analysis.explain.strides import Motion
from llvmplug.analysis.explain.timeline import executions
from llvmplug.analysis.explain.trial import Trial, source_of
from llvmplug.analysis.options import Options
from llvmplug.analysis.results import Edge, Finding, InstructionResult, Prediction
from llvmplug.errors import McaError
from llvmplug.flow.bodies import vector_width
from llvmplug.flow.model import Located
from llvmplug.languages.c_family import C
from llvmplug.languages.language import Language
from llvmplug.machine.extensions import lacking_extensions, lacking_flags
from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Dependency, Settings
from llvmplug.machine.simulator import Runnable, UnsupportedInstruction
from llvmplug.machine.text import instruction_text
from llvmplug.wording import number

# Results are immutable, and most edges of one loop recur in others.
_edge = lru_cache(maxsize=1 << 13)(Edge)


def predict_path(
    path: Sequence[Located],
    model: CpuModel,
    options: Options,
    *,
    loop: bool,
    repeated: bool,
    work: Work,
    motion: Motion | None = None,
    inside: Collection[int] = (),
    others: Sequence[Prediction] = (),
    by_hand: bool = True,
    language: Language = C,
) -> Prediction:
    """The figures of `path`. Unless it is `repeated`, they are explained for a single pass.

    For a loop, `inside` holds the addresses of all its instructions, and `others` its other paths.
    `by_hand` says whether the user can choose the instructions one by one. Advice is worded
    for `language`.
    """
    kind = "loop" if loop else "block"
    try:
        trial = _start_trial(path, model, options, loop)
    except McaError as error:
        listing = tuple(
            InstructionResult(
                address=located.instruction.address,
                bytes=located.instruction.code.hex(),
                text=_text(located, options),
                source=source_of(located.source),
            )
            for located in path
        )
        return Prediction(kind=kind, error=str(error), instructions=listing)
    if motion is not None:  # spares following the addresses again
        trial.motion = motion
    diagnosis = diagnose_repeated(trial) if repeated else diagnose_single_pass(trial)
    cycles = trial.cycles
    is_fetch_bound = diagnosis.bottleneck.kind == "front-end"
    branches = branch_stalls(trial, inside, others) if loop else Stalls()
    misses = cache_stalls(trial, others) if loop else Stalls()
    guessing = Guessing(branches, others, len(inside)) if branches.cycles else None
    return Prediction(
        kind=kind,
        cycles_per_iteration=round(cycles, 4),
        elements_per_iteration=work.elements,
        cycles_per_element=round(cycles / work.elements, 6) if work.elements else None,
        bytes_per_iteration=work.bytes,
        cycles_per_byte=round(cycles / work.bytes, 6) if work.bytes else None,
        element_bytes=work.element_size,
        unrolled=copies_of_body(trial.code) if loop and not work.elements else None,
        cycles_if_unpredictable=branches.cycles,
        cycles_if_cache_misses=misses.cycles,
        cycles_if_aligned=cycles_if_aligned(trial) if loop and is_fetch_bound else None,
        vector_bits=vector_width(path),
        latency_cycles=trial.latency(),
        iterations=options.iterations,
        total_cycles=trial.simulation.total_cycles,
        micro_ops=sum([timing.micro_ops for timing in trial.timings]),
        bottleneck=diagnosis.bottleneck,
        bounds=diagnosis.bounds,
        advice=advise(trial, work, repeated, diagnosis.bounds, guessing, by_hand, language)
        if options.advice
        else (),
        flags=(
            *branches.flags,
            *misses.flags,
            *_setting_flags(trial, options, repeated),
            *path_flags(trial),
        ),
        ports={
            port.name: round(load, 4)
            for port, load in zip(model.ports, trial.port_load, strict=True)
        },
        instructions=_listing(trial, options, set(diagnosis.bottleneck.instructions)),
        dependencies=_edges(trial, repeated, diagnosis.critical_links),
        timeline=executions(trial),
    )


def _start_trial(path: Sequence[Located], model: CpuModel, options: Options, loop: bool) -> Trial:
    if not path:
        raise McaError("it is empty")
    cpu = model.cpu
    loaded = Runnable(model, [located.linked for located in path])
    if lacking := loaded.last_lacking(lacking_flags(cpu.architecture, cpu.features)):
        place, requirement = lacking
        extension = lacking_extensions(cpu.architecture, cpu.features)[requirement]
        first = next(one for one in path if one.linked.code == path[place].linked.code)
        raise McaError(f"{_quote(first)} needs {extension}, which {cpu.name} lacks")
    settings = Settings(options.iterations, loop, load_latency=options.load_latency or 0)
    timeline = min(options.timeline_iterations, limits.MAX_TIMELINE_ROWS // len(path))
    try:
        return Trial(path, model, loaded, settings, timeline)
    except UnsupportedInstruction as error:
        instruction = _quote(path[error.index])
        raise McaError(f"the model of {model.cpu.name} has no timing for {instruction}") from None


def _quote(located: Located) -> str:
    return f"`{instruction_text(located.instruction)}` at {located.instruction.address:#x}"


def _setting_flags(trial: Trial, options: Options, repeated: bool) -> Iterator[Finding]:
    if options.load_latency:
        usual = trial.brief._replace(load_latency=0)
        if repeated:
            before, after = trial.cycles_if(usual), trial.cycles
        else:
            before, after = trial.latency(usual), trial.latency()
        yield Finding(
            "load-latency",
            f"with every load taking {options.load_latency} cycles, this takes {number(after)} "
            f"cycles; with loads that hit the first-level cache, {number(before)}",
        )
    asked = min(options.timeline_iterations, options.iterations)
    if (kept := len(trial.simulation.timeline) // len(trial.code)) < asked:
        yield Finding(
            "timeline",
            f"the timeline has {kept} of {asked} iterations, "
            f"to keep within the limit of {limits.MAX_TIMELINE_ROWS:,} rows",
        )


def _edges(trial: Trial, repeated: bool, critical: Collection[Dependency]) -> tuple[Edge, ...]:
    links = trial.dependencies if repeated else [d for d in trial.dependencies if not d.distance]
    return tuple([_edge(*d[:4], trial.register_name(d), d in critical) for d in links])


def _text(located: Located, options: Options) -> str:
    if not options.text:
        return ""
    text = instruction_text(located.instruction, options.syntax)
    return f"{text} <{located.symbol}>" if located.symbol else text


@lru_cache(maxsize=1 << 12)
def _ports_used(model: CpuModel, pressure: tuple[float, ...]) -> dict[str, float]:
    return {port.name: round(c, 4) for port, c in zip(model.ports, pressure, strict=True) if c}


def _listing(trial: Trial, options: Options, critical: set[int]) -> tuple[InstructionResult, ...]:
    rows = zip(trial.path, trial.timings, trial.pressure, instruction_notes(trial), strict=True)
    return tuple(
        [
            InstructionResult(
                address=located.instruction.address,
                bytes=located.instruction.code.hex(),
                text=_text(located, options),
                source=source_of(located.source),
                micro_ops=timing.micro_ops,
                latency=timing.latency,
                reciprocal_throughput=round(timing.reciprocal_throughput, 4),
                ports=_ports_used(trial.model, pressure).copy(),
                critical=place in critical,
                notes=notes,
            )
            for place, (located, timing, pressure, notes) in enumerate(rows)
        ]
    )
