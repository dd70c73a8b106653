"""From regions to a report: every version, inner loop and path, on every CPU asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from llvmplug import languages
from llvmplug.analysis import limits
from llvmplug.analysis.explain.cache_misses import with_misses_of_versions
from llvmplug.analysis.explain.elements import Work, measure_work, on_every_path, scale_work
from llvmplug.analysis.explain.strides import Motion, follow
from llvmplug.analysis.explain.trial import source_of
from llvmplug.analysis.explain.vector_lengths import sized_for
from llvmplug.analysis.naming import place, places
from llvmplug.analysis.options import Options
from llvmplug.analysis.parallel import parallel_map
from llvmplug.analysis.prediction import predict_path
from llvmplug.analysis.results import Finding, Prediction, RegionResult, Report
from llvmplug.flow.model import Body, Located, Region
from llvmplug.machine.cpus import Cpu
from llvmplug.machine.instruction import Flow
from llvmplug.machine.model import CpuModel, load_model
from llvmplug.objects.demangle import demangle
from llvmplug.timing import NULL_TIMING, TimingManager
from llvmplug.wording import count, series

# Origins whose instructions the user chose one by one, as for llvm-mca, which repeats any block.
_EXACT_ORIGINS = ("assembly", "iaca", "range")


def analyze_regions(
    regions: Sequence[Region],
    cpus: Sequence[Cpu],
    options: Options,
    timing: TimingManager = NULL_TIMING,
    warnings: Sequence[str] = (),
) -> Report:
    """An entry for each region and CPU, each simulated in a pipeline of its own."""
    with timing.scope("Load models"):
        models = [load_model(cpu, options.model) for cpu in cpus]
    with timing.scope("Analyse") as scope:

        def predict(task: tuple[Region, CpuModel]) -> RegionResult:
            with scope.nest(task[0].id):
                return predict_region(*task, options)

        tasks = [(region, model) for region in regions for model in models]
        jobs = limits.job_count(options.jobs)
        results = parallel_map(predict, tasks, jobs, pure=not timing.enabled)
    said = [*warnings, *(text for region in regions for text in region.warnings)]
    for first in range(0, len(results), len(models)):
        said += _failures(results[first : first + len(models)])
    return Report(
        model=options.model,
        warnings=tuple(dict.fromkeys(said)),
        notes=tuple(note for model in models for note in model.notes),
        trust=tuple(model.trust for model in models),
        regions=tuple(results),
    )


def predict_region(region: Region, model: CpuModel, options: Options) -> RegionResult:
    """One region on one CPU. A region that cannot be analysed gets an error, and raises none."""
    region = sized_for(region, model.cpu)
    versions: tuple[Prediction, ...] = ()
    if region.body is None:
        main = Prediction(kind=region.kind, error=region.error)
    else:
        main = predict_body(region.body, region, model, options)
        levels = (Finding("level", note) for note in region.notes)
        if flags := (*_stale_flags(region), *_outside_flags(region), *levels):
            main = replace(main, flags=(*flags, *main.flags))
        bodies = region.versions if options.others else ()
        versions = tuple(predict_body(body, region, model, _minor(options)) for body in bodies)
        main = main if region.outside.loops else with_misses_of_versions(main, versions)
    return RegionResult(
        **{**vars(main), "source": source_of(region.source) or main.source},
        id=region.id,
        name=region.name,
        function=region.function,
        cpu=model.cpu.name,
        section=region.section,
        member=region.member,
        versions=versions,
    )


def _failures(results: Sequence[RegionResult]) -> Iterator[str]:
    """One warning for a region, however many CPUs it fails on."""
    failed = [result for result in results if result.error]
    if failed:
        others = len({result.error for result in failed}) - 1
        more = f" (it fails on {count(others, 'other CPU')} too)" if others else ""
        yield f"region {failed[0].id} cannot be analysed: {failed[0].error}{more}"


def predict_body(body: Body, region: Region, model: CpuModel, options: Options) -> Prediction:
    """One loop or block of a region, with its paths and inner loops."""
    loop = body.kind == "loop"

    exact = region.origin in _EXACT_ORIGINS
    inside = {
        located.linked.address
        for listed in (body.instructions, *(path.instructions for path in body.paths))
        for located in listed
    }

    motions, works = _motions_and_works(body, region)

    def predict(
        number: int, listed: Sequence[Located], how: Options, others: Sequence[Prediction] = ()
    ) -> Prediction:
        return predict_path(
            listed,
            model,
            how,
            loop=loop,
            repeated=loop or exact,
            work=works[number],
            motion=motions[number] if listed == body.paths[number].instructions else None,
            inside=inside,
            others=others,
            by_hand=exact,
            language=languages.named(region.language),
        )

    likeliest, *rest = body.paths if options.others else body.paths[:1]
    inner_loops = body.inner_loops if options.others else ()
    probability: float | None
    paths: tuple[Prediction, ...]
    if model.kind == "llvm":
        main, probability, paths = predict(0, body.instructions, options), None, ()
    else:
        paths = tuple(
            replace(
                predict(number, path.instructions, _minor(options)),
                label=_path_label(path.instructions, likeliest.instructions),
                source=source_of(body.source),
                probability=round(path.probability, 4),
            )
            for number, path in enumerate(rest, 1)
        )
        main = predict(0, likeliest.instructions, options, paths)
        probability = round(likeliest.probability, 4)
    return replace(
        main,
        label=f"{body.vector_bits}-bit vector" if body.vector_bits else "scalar",
        source=source_of(body.source),
        flags=(*_body_flags(body, model), *main.flags),
        probability=probability,
        paths=paths,
        inner_loops=tuple(
            predict_body(one, region, model, replace(options, timeline_iterations=0))
            for one in inner_loops
        ),
    )


def _minor(options: Options) -> Options:
    """For what is only listed beside the main figures."""
    return replace(options, advice=False, timeline_iterations=0)


def _stale_flags(region: Region) -> Iterator[Finding]:
    if region.changed_source:
        yield Finding("stale-source", f"may show the wrong source: {region.changed_source}")


def _outside_flags(region: Region) -> Iterator[Finding]:
    """What the region holds besides the loop that its figures are for."""
    outside = region.outside
    if outside.calls:
        callees = series([demangle(name) for name in outside.calls], 3)
        yield Finding(
            "call",
            f"calls {callees} outside this loop. That time is not in these figures, and may be "
            'most of the whole; "mca run" counts it',
        )
    parts = [count(outside.loops, "other loop")] * bool(outside.loops)
    if outside.code:
        where = places(filter(None, (source_of(located.source) for located in outside.code)))
        parts.append(f"{count(len(outside.code), 'instruction')} at {where}")
    if parts:
        yield Finding("outside", f"these figures leave out the rest of the region: {series(parts)}")


def _body_flags(body: Body, model: CpuModel) -> Iterator[Finding]:
    if body.inner_loops:
        loops = count(len(body.inner_loops), "inner loop")
        yield Finding("inner-loop", f"holds {loops}, each counted here for one trip at most")
    if body.path_count > 1 and model.kind == "llvm":
        detail = "has branches, and LLVM's model runs the instructions of every path as one block"
        yield Finding("paths", detail)
    elif body.path_count > len(body.paths):
        total = f"{body.path_count:,}" if body.path_count < 10**9 else "over a billion"
        yield Finding(
            "paths", f"has {total} paths; the report keeps the likeliest {len(body.paths)}"
        )


def _motions_and_works(body: Body, region: Region) -> tuple[Sequence[Motion | None], list[Work]]:
    """For each path: how its addresses move, and how much it gets done."""
    unknown = [Work()] * len(body.paths)
    if body.kind != "loop" or body.inner_loops:
        return [None] * len(body.paths), unknown
    codes = [[located.linked for located in path.instructions] for path in body.paths]
    motions = list(map(follow, codes))
    steady = on_every_path(list(zip(codes, motions, strict=True))) if codes[1:] else motions
    pairs = zip(body.paths, steady, strict=True)
    return motions, [_work(path.instructions, motion, body, region) for path, motion in pairs]


def _work(path: Sequence[Located], motion: Motion, body: Body, region: Region) -> Work:
    scaled = []
    for version in region.versions if body.vector_bits else ():
        if version.kind == "loop" and not version.vector_bits and not version.inner_loops:
            scalar = [located.linked for located in version.paths[0].instructions]
            slower = follow(scalar)
            scaled.append(scale_work(motion, slower, measure_work(scalar, slower, False)))
    # Some remainder loops pack several elements into one scalar, so trust the finest.
    if work := max(filter(None, scaled), key=lambda work: work.elements or 0, default=None):
        return work
    by_counter = region.origin not in _EXACT_ORIGINS and not body.vector_bits
    return measure_work([located.linked for located in path], motion, by_counter)


def _path_label(path: Sequence[Located], likeliest: Sequence[Located]) -> str:
    """Where `path` goes that the likeliest does not, or else what it leaves out."""
    for verb, ours, theirs in (("through", path, likeliest), ("without", likeliest, path)):
        shared = {located.instruction.address for located in theirs}
        own = [located for located in ours if located.instruction.address not in shared]
        if own:
            first = next((item for item in own if item.instruction.flow is Flow.NEXT), own[0])
            where = place(source_of(first.source))
            address = hex(own[0].instruction.address)
            return f"{verb} {where} ({address})" if where else f"{verb} {address}"
    return "in another order"
