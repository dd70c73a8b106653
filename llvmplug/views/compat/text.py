"""The whole report as text, its views in llvm-mca's order."""

from llvmplug.analysis.compat.reports import CompatReport, RegionReport
from llvmplug.analysis.compat.request import View
from llvmplug.terminal import printable
from llvmplug.views.compat.instruction_info import instruction_info_view
from llvmplug.views.compat.pressure import pressure_view
from llvmplug.views.compat.summary import summary_view
from llvmplug.views.compat.timeline import timeline_view


def _views(report: CompatReport, region: RegionReport, intel: bool) -> list[str]:
    model, views = report.model, report.request.views
    shows_text = region.bottlenecks or region.pressure or region.timeline
    texts = [line.text for line in region.listing.lines] if shows_text else []
    lines = summary_view(region.summary) if region.summary else []
    if region.bottlenecks:
        from llvmplug.views.compat.bottlenecks import bottleneck_view

        lines += bottleneck_view(region.bottlenecks, model, texts, region.iterations, intel)
    if View.INSTRUCTION_INFO in views:
        lines += instruction_info_view(model, region, views)
    if region.statistics:
        from llvmplug.views.compat import statistics

        for view, render in (
            (View.DISPATCH, statistics.dispatch_view),
            (View.SCHEDULER, statistics.scheduler_view),
            (View.RETIRE, statistics.retire_view),
            (View.REGISTER_FILES, statistics.register_file_view),
        ):
            lines += render(region.statistics) if view in views else []
    if region.pressure:
        lines += pressure_view(model, region.pressure, texts)
    if region.timeline:
        lines += timeline_view(region.timeline, texts)
    return lines


def _region_text(report: CompatReport, index: int, intel: bool) -> str:
    region, lines = report.regions[index], []
    if region.listing.marked:
        name = region.listing.name
        lines += ["", f"[{index}] Code Region" + f" - {name}" * bool(name), ""]
    lines += _views(report, region, intel)
    if "".join(lines).replace("\t", "").isprintable():
        return "\n".join([*lines, ""])
    return "".join(printable(line, keep="\t") + "\n" for line in lines)


def render_text(report: CompatReport, intel: bool = False) -> list[str]:
    """What llvm-mca prints for each region. Joining them would double the memory."""
    return [_region_text(report, index, intel) for index in range(len(report.regions))]
