"""The timeline view and its table of average waits."""

import functools
from collections.abc import Sequence

from llvmplug.analysis.compat.figures import Timeline
from llvmplug.machine.simulation import Lifetime
from llvmplug.views.compat.columns import rounded, row


def _stages(life: Lifetime) -> str:
    """A letter for each cycle from dispatch to retirement."""
    letters = "D" + "=" * (life.issued - life.dispatched - 1)
    letters = letters.ljust(life.executed - life.dispatched, "e")
    letters += "E" * (life.executed > life.dispatched)
    if life.retired > life.executed:
        letters += "-" * (life.retired - life.executed - 1) + "R"
    return letters


@functools.lru_cache(maxsize=128)
def _scale(last_cycle: int) -> tuple[tuple[str, ...], str]:
    """The lines that number the cycles, and the dots behind each bar."""
    cycles = range(last_cycle + 1)
    upper, lower = (
        "".join(str(c % 10) if c // 10 % 2 == odd else " " for c in cycles) for odd in (1, 0)
    )
    heading = [" " * 10 + upper] * (last_cycle >= 10) + [f"Index     {lower}"]
    return tuple(heading), "".join("." if c % 5 == 0 or c == last_cycle else " " for c in cycles)


def _chart(timeline: Timeline, texts: Sequence[str]) -> list[str]:
    heading, ruler = _scale(timeline.last_cycle)
    lines = ["", "", "Timeline view:", *heading] + [""] * bool(timeline.lifetimes)
    for execution, life in enumerate(timeline.lifetimes):
        iteration, index = divmod(execution, len(texts))
        bar = ruler[: life.dispatched] + _stages(life) + ruler[life.retired + 1 :]
        lines.append(f"{f'[{iteration},{index}]':9} {bar}   {texts[index]}")
    if len(timeline.lifetimes) < timeline.iterations * len(texts):
        lines.append("Truncated display due to cycle limit")
    return lines


def timeline_view(timeline: Timeline, texts: Sequence[str]) -> list[str]:
    """The lines of the view."""
    lines = [
        *_chart(timeline, texts),
        "",
        "",
        "Average Wait times (based on the timeline view):",
        "[0]: Executions",
        "[1]: Average time spent waiting in a scheduler's queue",
        "[2]: Average time spent waiting in a scheduler's queue while ready",
        "[3]: Average time elapsed from WB until retire stage",
        "",
        "      [0]    [1]    [2]    [3]",
    ]
    names = [(f"{index}.", text) for index, text in enumerate(texts)]
    names += [("", "<total>")] * (len(texts) > 1)
    for (number, text), waits in zip(names, timeline.waits, strict=False):
        cells = zip((13, 20, 27), (rounded(wait, 1) for wait in waits), strict=True)
        lines.append(row((0, number), (7, timeline.iterations), *cells, (34, f"   {text}")))
    return lines
