"""The pipeline timeline, as a bar for each execution of each instruction."""

from collections.abc import Iterator

from llvmplug.analysis.results import Execution, Prediction
from llvmplug.views.html.markup import Markup, tag
from llvmplug.views.layout import shorten

MAX_ROWS = 300
_ROW, _LABELS, _CHART, _WIDEST_CYCLE, _MARGIN = 17, 270, 330, 18, 24
_STAGES = {
    "waiting": "waits for inputs",
    "ready": "waits for a port",
    "running": "executes",
    "done": "waits to retire",
}


def _bar(execution: Execution, scale: float, y: float) -> Iterator[Markup]:
    ready = min(max(execution.ready, execution.dispatched), execution.issued)
    executed = max(execution.executed, execution.issued)
    edges = [execution.dispatched, ready, execution.issued, executed, execution.retired]
    # Nothing issues in the cycle of its dispatch, so that cycle is not a wait for a port.
    edges[1] = min(max(edges[1], edges[0] + 1), edges[2])
    for stage, start, end in zip(_STAGES, edges, edges[1:], strict=False):
        if end > start:
            x, width = _LABELS + start * scale, (end - start) * scale
            yield tag(f"rect.{stage}", x=x, y=y + 3, width=width, height=_ROW - 6, rx=2)


def _row(prediction: Prediction, execution: Execution, scale: float, y: float) -> Markup:
    instruction = prediction.instructions[execution.instruction]
    story = (
        f"{instruction.text}\ndispatched at {execution.dispatched}, issued at {execution.issued}, "
        f"done at {execution.executed}, retired at {execution.retired}"
    )
    wait = execution.wait
    after = _LABELS + max(execution.retired, execution.executed) * scale + 6
    return tag(
        "g.critical" if instruction.critical else "g",
        tag("title", story, f"\n{wait.detail}" if wait else ""),
        tag("rect.band", x=0, y=y, width="100%", height=_ROW),
        tag("text.muted", f"{execution.iteration},{execution.instruction}", x=0, y=y + 12),
        tag("text.label", shorten(instruction.text, 33), x=40, y=y + 12),
        _bar(execution, scale, y),
        tag("text.muted", wait.kind, x=after, y=y + 12) if wait else None,
        data_index=execution.instruction,
    )


def timeline(prediction: Prediction) -> Markup | None:
    """The chart, or None if the prediction has no timeline."""
    executions = prediction.timeline[:MAX_ROWS]
    if not executions:
        return None
    cycles = max(max(each.retired, each.executed, 1) for each in executions)
    scale = min(_WIDEST_CYCLE, _CHART / cycles)
    step = next(s * 10**e for e in range(20) for s in (1, 2, 5) if s * 10**e * scale >= 36)
    height = _MARGIN + _ROW * len(executions)
    axis = (
        (
            tag("path.grid", d=f"M{_LABELS + cycle * scale:.1f} {_MARGIN - 6}V{height}"),
            tag("text.muted", cycle, x=_LABELS + cycle * scale, y=12, text_anchor="middle"),
        )
        for cycle in range(0, cycles + 1, step)
    )
    rows = (_row(prediction, each, scale, _MARGIN + _ROW * n) for n, each in enumerate(executions))
    legend = [tag("span", tag(f"i.{stage}"), words) for stage, words in _STAGES.items()]
    if len(prediction.timeline) > MAX_ROWS:
        legend.append(tag("span", f"the first {MAX_ROWS} of {len(prediction.timeline):,} rows"))
    width = _LABELS + cycles * scale + 70
    chart = tag("svg", axis, rows, width=width, height=height, role="img", aria_label="Timeline")
    return tag(
        "section.timeline", tag("h3", "Timeline"), tag("p.legend", legend), tag("div.scroll", chart)
    )
