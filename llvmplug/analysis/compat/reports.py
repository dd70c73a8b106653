"""Running the simulator on regions, for just the views that were asked for."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from llvmplug.analysis.compat import figures
from llvmplug.analysis.compat.listing import Listing
from llvmplug.analysis.compat.request import Request, Unsupported, View
from llvmplug.analysis.limits import job_count
from llvmplug.analysis.parallel import parallel_map
from llvmplug.errors import LimitError, McaError
from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Timing
from llvmplug.machine.simulator import Runnable, UnsupportedInstruction, describe

if TYPE_CHECKING:
    from llvmplug.analysis.compat.bottlenecks import Bottlenecks
    from llvmplug.analysis.compat.statistics import Statistics

MAX_TIMELINE_CELLS = 200_000_000
# Instructions that the average region runs. Threads hand over the interpreter's lock at each
# simulation, which on real blocks, at 800 each, cost as much time as a second core saved.
_WORTH_THREADS = 3200
_COUNTED = View.STATISTICS | View.BOTTLENECKS


class RegionReport(NamedTuple):
    """The figures of one region. Those of a view that was not asked for are None."""

    listing: Listing
    timings: tuple[Timing, ...]
    iterations: int
    summary: figures.Summary | None = None
    pressure: figures.Pressure | None = None
    timeline: figures.Timeline | None = None
    bottlenecks: "Bottlenecks | None" = None
    statistics: "Statistics | None" = None


class CompatReport(NamedTuple):
    """Everything that llvm-mca would print for one input."""

    model: CpuModel
    request: Request
    regions: tuple[RegionReport, ...]
    warnings: tuple[str, ...]


def _supported(
    model: CpuModel, listing: Listing, give_up: Unsupported, warnings: list[str]
) -> Listing:
    """`listing` without the instructions that the model has no data for."""
    kept = []
    verdicts: dict[bytes, bool] = {}
    for line in listing.lines:
        if line.instruction.code not in verdicts:
            try:
                verdicts[line.instruction.code] = bool(describe(model, [line.instruction]))
            except UnsupportedInstruction:
                verdicts[line.instruction.code] = False
        if verdicts[line.instruction.code]:
            kept.append(line)
            continue
        text = " ".join(line.text.split())
        problem = f"{line.place}: found an unsupported instruction for {model.cpu.name}: {text}"
        if give_up is Unsupported.REGION:
            warnings.append(problem)
            return listing.of_only(())
        if give_up is Unsupported.EVERYTHING:
            raise McaError(f"{problem}. -skip-unsupported-instructions=lack-sched leaves it out.")
        warnings.append(f"{problem}. It is left out, which makes the figures less accurate.")
    return listing.of_only(kept)


def _report(model: CpuModel, listing: Listing, request: Request) -> RegionReport:
    views, settings = request.views, request.settings
    code = Runnable(model, listing.instructions)
    if View.TABLES in views:
        timings = code.describe(settings)
        pressure = (
            figures.even_pressure(model, timings) if View.RESOURCE_PRESSURE in views else None
        )
        return RegionReport(listing, timings, 1, pressure=pressure)
    iterations = settings.iterations
    shown = min(request.timeline_iterations, iterations) if View.TIMELINE in views else 0
    run = code.simulate(settings, shown, pressure=View.RESOURCE_PRESSURE in views, steady=False)
    width = settings.dispatch_width or model.dispatch_width
    summary = figures.summarize(model, run, iterations, width) if View.SUMMARY in views else None
    report = RegionReport(listing, run.timings, iterations, summary)
    if View.RESOURCE_PRESSURE in views:
        report = report._replace(pressure=figures.simulated_pressure(run, iterations))
    if shown:
        timeline = figures.cut_timeline(model, run, request.timeline_cycles, width)
        if len(timeline.lifetimes) * timeline.last_cycle > MAX_TIMELINE_CELLS:
            raise LimitError(
                f"the timeline is past the limit of {MAX_TIMELINE_CELLS:,} characters. "
                "Lower -timeline-max-cycles or -timeline-max-iterations."
            )
        report = report._replace(timeline=timeline)
    if views & _COUNTED:
        from llvmplug.analysis.compat.bottlenecks import read_bottlenecks
        from llvmplug.analysis.compat.statistics import read_statistics

        counts, waits = code.counts(
            settings, bool(views & View.STATISTICS), View.BOTTLENECKS in views
        )
        if counts:
            report = report._replace(statistics=read_statistics(counts, model, run.total_cycles))
        if waits:
            found = read_bottlenecks(waits, model, len(run.timings), iterations, run.total_cycles)
            report = report._replace(bottlenecks=found)
    return report


def _caveats(regions: Sequence[RegionReport], request: Request) -> list[str]:
    timings = [timing for region in regions for timing in region.timings]
    caveats = []
    if any(timing.is_call for timing in timings):
        caveats.append(f"found a call; it is taken to last {request.settings.call_latency} cycles")
    if any(timing.is_return for timing in timings):
        caveats.append("found a return; the code after it is taken to run next")
    return caveats


def report_on(
    model: CpuModel, listings: Sequence[Listing], request: Request, jobs: int | None = None
) -> CompatReport:
    """The report on each region that has instructions."""
    warnings: list[str] = []
    if model.in_order and View.BOTTLENECKS in request.views:
        warnings.append(f"bottleneck analysis is not supported for in-order CPU '{model.cpu.name}'")

    def run_all(chosen: Sequence[Listing]) -> list[RegionReport]:
        filled = [listing for listing in chosen if listing.instructions]
        work = sum([len(each.instructions) for each in filled]) * request.settings.iterations
        threads = job_count(jobs) if work >= _WORTH_THREADS * len(filled) else 1
        return parallel_map(lambda each: _report(model, each, request), filled, threads)

    try:
        regions = run_all(listings)
    except UnsupportedInstruction:
        regions = run_all([_supported(model, each, request.give_up, warnings) for each in listings])
    if not regions:
        raise McaError("\n".join(["no assembly instructions found.", *warnings[:10]]))
    return CompatReport(model, request, tuple(regions), (*warnings, *_caveats(regions, request)))
