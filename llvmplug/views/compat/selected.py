"""llvm-mca's views by name, for `mca analyze --view`."""

from collections.abc import Sequence

from llvmplug.analysis.compat.listing import region_listings
from llvmplug.analysis.compat.reports import report_on
from llvmplug.analysis.compat.request import (
    TIMELINE_ITERATIONS,
    Request,
    Unsupported,
    View,
)
from llvmplug.analysis.options import Options
from llvmplug.arch.printing import Dialect
from llvmplug.errors import McaError
from llvmplug.flow.model import Region
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.cpus import Cpu
from llvmplug.machine.model import load_model
from llvmplug.machine.simulation import Settings
from llvmplug.views.compat.names import VIEWS
from llvmplug.views.compat.text import render_text


def render_views(
    regions: Sequence[Region], cpus: Sequence[Cpu], names: Sequence[str], options: Options
) -> tuple[str, tuple[str, ...]]:
    """The text of the named views under the llvm model, and the warnings that go with it."""
    views = View(0)
    for name in names:
        if name not in VIEWS:
            raise McaError(f'there is no view "{name}". There are: {", ".join(VIEWS)}.')
        for member in VIEWS[name].split():
            views |= View[member]
    intel = options.syntax == "intel" and ARCHITECTURES[cpus[0].architecture].has_two_syntaxes
    listings, warnings = region_listings(regions, Dialect(intel, features=cpus[0].features))
    settings = Settings(iterations=options.iterations)
    texts = []
    for cpu in cpus:
        model = load_model(cpu, "llvm")
        unasked = View.OUT_OF_ORDER_ONLY if model.in_order else View(0)
        if "bottleneck-analysis" in names:
            unasked &= ~View.BOTTLENECKS
        shown = options.timeline_iterations or TIMELINE_ITERATIONS
        request = Request(views & ~unasked, settings, shown, give_up=Unsupported.REGION)
        report = report_on(model, listings, request, options.jobs)
        warnings += report.warnings
        texts.append(f"CPU: {cpu.name}\n" * (len(cpus) > 1) + "".join(render_text(report, intel)))
    return "\n".join(texts), tuple(dict.fromkeys(warnings))
