"""Finding and ranking the innermost loops of a binary.

Every loop gets an estimate in one batch, from its bytes alone. Only those that are shown are then
decoded and analysed in full, so the cost of a large library lies in the C core.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

from llvmplug.analysis import limits
from llvmplug.analysis.displayed import Displayed
from llvmplug.analysis.options import Options
from llvmplug.analysis.parallel import parallel_map
from llvmplug.analysis.report import predict_region
from llvmplug.analysis.results import SCHEMA, RegionResult
from llvmplug.errors import LimitError, McaError
from llvmplug.flow.model import Region
from llvmplug.flow.program import Program
from llvmplug.flow.sketches import Sketch
from llvmplug.flow.source_paths import SourcePaths
from llvmplug.machine.batch import predict_blocks
from llvmplug.machine.cpu_choice import architecture_of, choose_cpus
from llvmplug.machine.model import CpuModel, load_model
from llvmplug.objects.demangle import demangle
from llvmplug.objects.files import Source, members, source_name
from llvmplug.regions.all_loops import FoundLoop, LoopSearch
from llvmplug.regions.samples import Heat, Sample, Sampled
from llvmplug.timing import NULL_TIMING, TimingManager

MAX_LOOPS = 5_000_000
ORDERS = ("lost", "cycles", "heat", "address")
BOTTLENECKS = ("dependency", "memory", "port", "front-end", "width", "window")

_BATCH = 4096
_UNITS_WORTH_SHARING = 2048  # functions; fewer take less time than starting processes does
_UNITS_AT_ONCE = 32
_ANALYSED_AT_ONCE = 2048  # by each core; each such round starts its processes anew
_WORTH_A_WARNING, _WORTH_A_NOTE = 0.01, 0.2  # of a profile

# Called with the phase, and how much of how much is done.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True, kw_only=True)
class LoopResult(RegionResult):
    """A loop, on its likeliest path. Only a profile brings in one that has inner loops."""

    # From its top to the end of its last instruction, as --range takes them.
    address: int
    end_address: int
    # Cycles an iteration beyond what its instructions need at the CPU's full width. None if it
    # calls a function whose time is unknown.
    lost_cycles: float | None = None
    # Its share of a profile's samples.
    heat: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scan(Displayed):
    """The loops of one file that were asked for, best first."""

    schema: int = SCHEMA
    model: str
    cpu: str
    order: str
    loop_count: int  # of all the innermost loops that were found
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    loops: tuple[LoopResult, ...] = ()


class Query(NamedTuple):
    """Which loops to show. Patterns match anywhere, in any case, and may hold * and ?."""

    top: int | None = None
    order: str = "lost"  # one of ORDERS
    function: str | None = None
    file: str | None = None
    vector: bool | None = None
    bottleneck: str | None = None
    min_cycles: float = 0.0
    substitutions: tuple[str, ...] = ()  # each FROM=TO, for sources that have moved


def scan(
    source: Source,
    cpu: str | None,
    options: Options,
    query: Query,
    profile: Sampled | None = None,
    timing: TimingManager = NULL_TIMING,
    progress: Progress = lambda *_: None,
) -> Scan:
    """The innermost loops of an object, executable, shared library or archive."""
    name = source_name(source)
    warnings: list[str] = []
    ordinals: Counter[str] = Counter()
    with timing.scope("Read file"):
        objects = members(source, name, warnings, architecture_of(cpu))
        paths = SourcePaths(query.substitutions)
        surveys = [LoopSearch(Program(member, warnings, paths), ordinals) for member in objects]
    cpus = choose_cpus(cpu, surveys[0].program.image.architecture)
    if len(cpus) > 1:
        raise McaError(f'scan takes one CPU, not "{cpu}". Run it once for each.')
    model = load_model(cpus[0], options.model)
    jobs = limits.job_count(options.jobs)
    with timing.scope("Find loops"):
        warnings += profile.warnings if profile else ()
        heats = _heats(surveys, profile.weights, name, warnings) if profile else {}
        found = list(islice(_find(surveys, heats, jobs, progress), MAX_LOOPS + 1))
        if len(found) > MAX_LOOPS:
            raise LimitError(f"{name} has more than the limit of {MAX_LOOPS:,} loops")
    with timing.scope("Rank"):
        is_placed = partial(_is_placed_as_asked, query=query)
        wanted = list(filter(is_placed, found)) if query.function or query.file else found
        ranked = _ranked(wanted, model, jobs, query, progress)
    analyse = partial(_result, model=model, options=options, query=query, profiled=bool(profile))
    results: list[LoopResult] = []
    total, done = min(len(ranked), query.top or len(ranked)), 0

    def tell(more: int) -> None:
        progress("Analysing", min(len(results) + more, total), total)

    with timing.scope("Analyse"):
        while len(results) < total and done < len(ranked):
            # As many as are still wanted, and more once the query has rejected some.
            size = min(max(total - len(results), done - len(results)), _ANALYSED_AT_ONCE * jobs)
            for result, said in parallel_map(analyse, ranked[done : done + size], jobs, True, tell):
                warnings += (text for text in said if text not in warnings)
                results += filter(None, [result])
            done += size
    del results[total:]
    if query.order != "address":
        results.sort(key=lambda result: _exact_key(result, query.order), reverse=True)
    if failed := [result for result in results if result.error]:
        warnings.append(f"{len(failed)} of these loops cannot be analysed: {failed[0].error}")
    return Scan(
        model=options.model,
        cpu=model.cpu.name,
        order=query.order,
        loop_count=sum(loop.sketch.is_innermost for loop in found),
        warnings=tuple(dict.fromkeys(warnings)),
        notes=(*_elsewhere(found, heats), *model.notes),
        loops=tuple(results),
    )


def _heats(
    surveys: list[LoopSearch], profile: Mapping[Sample, int], name: str, warnings: list[str]
) -> dict[LoopSearch, Heat]:
    heats = {survey: Heat(survey.program, profile) for survey in surveys}
    advice = 'Give perf.data itself, or print it with "perf script --show-mmap-events".'
    first = heats[surveys[0]]
    unplaced = 0.0 if surveys[0].program.image.file.is_relocatable else first.unplaced
    if not any(heat.placed for heat in heats.values()):
        if first.outdated:
            raise McaError(f"the profile is of another build of {name}. Record it again.")
        if unplaced:
            raise McaError(f"the profile does not show where {name} was loaded. {advice}")
        files = Counter(sample.file for sample in profile if sample.file)
        others = ", ".join(file for file, _ in files.most_common(3))
        raise McaError(f"the profile has no samples in {name}. It has some in {others or 'none'}.")
    if unplaced >= _WORTH_A_WARNING:
        warnings.append(f"{unplaced:.0%} of the samples cannot be placed in {name}. {advice}")
    if first.outdated >= _WORTH_A_WARNING:
        warnings.append(f"{first.outdated:.0%} of the samples are of another build of {name}")
    return heats


def _elsewhere(found: list[FoundLoop], heats: Mapping[LoopSearch, Heat]) -> Iterator[str]:
    """Where a profile's samples are, if many are in no loop: often in what the loops call."""
    rest = 1 - sum(loop.sketch.heat for loop in found)
    if not heats or rest < _WORTH_A_NOTE:
        return
    shares = defaultdict[str, float](float)
    shares["other files and the kernel"] = 1 - sum(heat.placed for heat in heats.values())
    for survey, heat in heats.items():
        for unit in survey.units():
            shares[unit.symbol] += sum(heat(*part) for part in unit.parts)
    for loop in found:
        shares[loop.unit.symbol] -= loop.sketch.heat
    places = ", ".join(
        f"{shares[symbol]:.0%} in {demangle(symbol) or 'code with no symbol'}"
        for symbol in sorted(shares, key=shares.__getitem__, reverse=True)[:3]
        if shares[symbol] >= _WORTH_A_WARNING
    )
    yield f"{rest:.0%} of the samples are in no loop of this file: {places or 'all thinly spread'}."


def _find(
    surveys: list[LoopSearch], heats: Mapping[LoopSearch, Heat], jobs: int, progress: Progress
) -> Iterator[FoundLoop]:
    units = {survey: survey.units() for survey in surveys}
    total = sum(map(len, units.values()))
    jobs = jobs if total >= _UNITS_WORTH_SHARING else 1
    tasks = [(s, first) for s in surveys for first in range(0, len(units[s]), _UNITS_AT_ONCE)]

    def sketches(task: tuple[LoopSearch, int]) -> list[tuple[int, list[Sketch], list[str]]]:
        """By its index, what each unit has that has anything."""
        survey, first = task
        mine = enumerate(units[survey][first : first + _UNITS_AT_ONCE], first)
        rows = [(at, *survey.sketches(unit, heats.get(survey))) for at, unit in mine]
        return [row for row in rows if row[1] or row[2]]

    def tell(done: int) -> None:
        progress("Finding loops", total * done // len(tasks), total)

    shares = parallel_map(sketches, tasks, jobs, pure=True, tell=tell)
    for (survey, _), share in zip(tasks, shares, strict=True):
        for at, loops, warnings in share:
            yield from survey.numbered(units[survey][at], loops, warnings)
        share.clear()


@lru_cache(maxsize=1024)
def _matches(text: str, pattern: str) -> bool:
    text, pattern = text.lower(), pattern.lower()
    return pattern in text or fnmatchcase(text, f"*{pattern}*")


def _is_placed_as_asked(loop: FoundLoop, query: Query) -> bool:
    symbol = loop.unit.symbol
    if query.function and not (
        _matches(symbol, query.function) or _matches(demangle(symbol), query.function)
    ):
        return False
    return not query.file or any(_matches(file, query.file) for file in loop.survey.files(loop))


def _lost(cycles: float, instructions: int, width: int) -> float:
    return max(cycles - instructions / width, 0.0)


def _ranked(
    loops: list[FoundLoop], model: CpuModel, jobs: int, query: Query, progress: Progress
) -> list[FoundLoop]:
    """By their estimates. Loops with calls have none, and come last."""
    if query.order == "address":
        return loops
    blocks = list(dict.fromkeys(loop.sketch.code for loop in loops if not loop.sketch.calls))
    cycles: dict[bytes, float] = {}
    for first in range(0, len(blocks), _BATCH):
        progress("Ranking", first, len(blocks))
        batch = blocks[first : first + _BATCH]
        rows = predict_blocks(model, batch, 1, jobs)
        cycles.update(
            (code, row[0]) for code, row in zip(batch, rows, strict=True) if isinstance(row, tuple)
        )

    def key(loop: FoundLoop) -> tuple[float, float]:
        sketch = loop.sketch
        heat = sketch.heat if query.order == "heat" else 0.0
        if (estimate := cycles.get(sketch.code)) is None:
            return heat, -1.0
        return heat, estimate if by_cycles else _lost(estimate, sketch.instructions, width)

    by_cycles, width = query.order == "cycles", model.dispatch_width
    # Estimates leave out alignment, so a loop just under the threshold may prove to be over it.
    least = query.min_cycles / 2
    return sorted(
        (one for one in loops if cycles.get(one.sketch.code, least) >= least), key=key, reverse=True
    )


def _exact_key(result: LoopResult, order: str) -> tuple[float, float]:
    figure = result.cycles_per_iteration if order == "cycles" else result.lost_cycles
    return (result.heat or 0.0) if order == "heat" else 0.0, -1.0 if figure is None else figure


def _result(
    loop: FoundLoop, model: CpuModel, options: Options, query: Query, profiled: bool
) -> tuple[LoopResult | None, list[str]]:
    """The loop in full unless the query rejects it, and the latest warning about its file."""
    program = loop.survey.program
    region = loop.survey.region(loop)
    width = region.body.vector_bits if region.body else None
    if query.vector not in (None, bool(width)):
        return None, program.warnings[-1:]
    result = predict_region(region, model, options)
    kind = result.bottleneck.kind if result.bottleneck else None
    too_fast = (result.cycles_per_iteration or 0) < query.min_cycles
    if too_fast or query.bottleneck not in (None, kind):
        return None, program.warnings[-1:]
    return LoopResult(
        **{**vars(result), "vector_bits": width},
        address=program.image.shown(loop.sketch.top),
        end_address=program.image.shown(loop.sketch.end - 1) + 1,
        lost_cycles=_lost_by(region, result, model),
        heat=round(loop.sketch.heat, 6) if profiled else None,
    ), program.warnings[-1:]


def _lost_by(region: Region, result: RegionResult, model: CpuModel) -> float | None:
    if not region.body or result.cycles_per_iteration is None:
        return None
    if any(not (call.followed and model.kind != "llvm") for call in region.body.paths[0].calls):
        return None
    return round(
        _lost(result.cycles_per_iteration, len(result.instructions), model.dispatch_width), 4
    )
