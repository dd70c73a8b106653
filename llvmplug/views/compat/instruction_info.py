"""The instruction info view, with its optional columns."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llvmplug.analysis.compat.listing import Line
from llvmplug.analysis.compat.reports import RegionReport
from llvmplug.analysis.compat.request import View
from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Timing
from llvmplug.views.compat.columns import rounded, row


class _Column(NamedTuple):
    legend: str
    cell: Callable[[Line, Timing], object]
    width: int = 7
    indent: int = 1


def _resource_uses(model: CpuModel, timing: Timing) -> str:
    uses = []
    for resource, first, release in timing.resource_cycles:
        span = f"[{first},{release}]" if first else f"[{release}]" if release > 1 else ""
        if release:
            uses.append(model.resources[resource].name + span)
    return ",".join(uses)


def _columns(model: CpuModel, views: View) -> Iterator[_Column]:
    yield _Column("#uOps", lambda _, timing: timing.micro_ops)
    yield _Column("Latency", lambda _, timing: timing.latency)
    yield _Column(
        "RThroughput", lambda _, timing: rounded(timing.reciprocal_throughput, 2), indent=0
    )
    yield _Column("MayLoad", lambda _, timing: "*" * timing.may_load)
    yield _Column("MayStore", lambda _, timing: "*" * timing.may_store)
    yield _Column("HasSideEffects (U)", lambda _, timing: "U" * timing.has_side_effects)
    if View.FULL_TABLES in views:
        forms = "<Name> | <Name>[<ReleaseAtCycle>] | <Name>[<AcquireAtCycle>,<ReleaseAtCycle]"
        yield _Column("Bypass Latency", lambda _, timing: timing.bypass_latency)
        yield _Column(
            f"Resources ({forms})", lambda _, timing: _resource_uses(model, timing), 43, 0
        )
        yield _Column("LLVM Opcode Name", lambda line, _: line.instruction.name, 27, 0)
    if View.BARRIERS in views:
        yield _Column("LoadBarrier", lambda _, timing: "*" * timing.load_barrier)
        yield _Column("StoreBarrier", lambda _, timing: "*" * timing.store_barrier)
    if View.ENCODINGS in views:
        yield _Column("Encoding Size", lambda line, _: len(line.encoding))


def _resources(model: CpuModel) -> list[str]:
    lines = ["", "", "Resources:"]
    for index, resource in enumerate(each for each in model.resources if each.units):
        cells = [(0, f"[{index}]"), (6, f"- {resource.name}:{resource.units}")]
        if resource.members:
            cells.append((20, ", ".join(model.resources[m].name for m in resource.members)))
        lines.append(row(*cells))
    return lines


class _Table:
    """The view for one model and choice of columns. Most rows recur, so they are kept."""

    def __init__(self, model: CpuModel, views: View) -> None:
        self.is_full, self._has_encodings = View.FULL_TABLES in views, View.ENCODINGS in views
        self._columns = list(_columns(model, views))
        *self._starts, self._end = itertools.accumulate((c.width for c in self._columns), initial=0)
        self._text_column = self._end + 30 * self._has_encodings
        names = [(start, f"[{number}]") for number, start in enumerate(self._starts, 1)]
        names += [(self._end, "Encodings:")] * self._has_encodings
        self.heading = [*(_resources(model) if self.is_full else ()), "", "", "Instruction Info:"]
        self.heading += [f"[{n}]: {column.legend}" for n, column in enumerate(self._columns, 1)]
        self.heading += ["", row(*names, (self._text_column, "Instructions:"))]
        self._figures: dict[tuple[Timing, str, bytes], str] = {}

    def figures(self, line: Line, timing: Timing) -> str:
        """A row, up to the instruction's text."""
        key = timing, line.instruction.name * self.is_full, line.encoding * self._has_encodings
        if (known := self._figures.get(key)) is None:
            cells = [
                (start + column.indent, cell)
                for start, column in zip(self._starts, self._columns, strict=True)
                if (cell := column.cell(line, timing)) != ""
            ]
            cells += [(self._end, line.encoding.hex(" ") + " ")] * self._has_encodings
            known = self._figures[key] = row(*cells, (self._text_column, ""))
        return known


_table = functools.lru_cache(maxsize=1)(_Table)


def instruction_info_view(model: CpuModel, region: RegionReport, views: View) -> list[str]:
    """The lines of the view."""
    table = _table(model, views)
    return table.heading + [
        table.figures(line, timing)
        + (f"{line.text}\t{line.comment}" if table.is_full else line.text)
        for line, timing in zip(region.listing.lines, region.timings, strict=True)
    ]
