"""The pipeline, a row an instruction and a column a cycle, with the cause of each wait."""

from llvmplug.analysis.results import Execution, Prediction
from llvmplug.views.layout import Style, shorten, table

MAX_CYCLES = 400

_LEGEND = "D dispatched, = waiting for operands, : for a port, e executing, - done, R retired"


def timeline_lines(prediction: Prediction, style: Style) -> list[str]:
    """The diagram of `prediction.timeline`."""
    end = max(execution.retired for execution in prediction.timeline) + 1
    cycles = min(end, MAX_CYCLES)
    ruler = "".join(f"{cycle:<10}" for cycle in range(0, cycles, 10)).rstrip()
    rows = [
        [
            f"[{execution.iteration},{execution.instruction}]",
            _stages(execution, cycles),
            shorten(prediction.instructions[execution.instruction].text, 40),
            execution.wait.detail if execution.wait else "",
        ]
        for execution in prediction.timeline
    ]
    lines = table(["Timeline", ruler, "instruction", "waits for"], rows, style=style)
    cut = f"; cut at {cycles} of {end:,} cycles" if end > cycles else ""
    return [*lines, style.paint(_LEGEND + cut, "dim")]


def _stages(execution: Execution, cycles: int) -> str:
    row = ""
    for mark, until in (
        (" ", execution.dispatched),
        ("D", execution.dispatched + 1),
        ("=", execution.ready),
        (":", execution.issued),
        ("e", execution.executed),
        ("-", execution.retired),
        ("R", execution.retired + 1),
    ):
        row += mark * (min(until, cycles) - len(row))
    return row
