"""The instruction info view, with its optional columns."""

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


def instruction_info_view(model: CpuModel, region: RegionReport, views: View) -> list[str]:
    """The lines of the view."""
    full = View.FULL_TABLES in views
    columns = list(_columns(model, views))
    *starts, end = itertools.accumulate((column.width for column in columns), initial=0)
    lines = [*(_resources(model) if full else ()), "", "", "Instruction Info:"]
    lines += [f"[{number}]: {column.legend}" for number, column in enumerate(columns, 1)]
    heading = [(start, f"[{number}]") for number, start in enumerate(starts, 1)]
    text_column = end
    if View.ENCODINGS in views:
        heading.append((end, "Encodings:"))
        text_column += 30
    lines += ["", row(*heading, (text_column, "Instructions:"))]
    for line, timing in zip(region.listing.lines, region.timings, strict=True):
        cells = [
            (start + column.indent, cell)
            for start, column in zip(starts, columns, strict=True)
            if (cell := column.cell(line, timing)) != ""
        ]
        if View.ENCODINGS in views:
            cells.append((end, line.encoding.hex(" ") + " "))
        lines.append(
            row(*cells, (text_column, f"{line.text}\t{line.comment}" if full else line.text))
        )
    return lines
