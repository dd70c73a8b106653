"""Feeds the tables of LLVM's `-time-passes`, as llvmlite returns them, to any back end."""

import re
from collections import defaultdict

from .manager import Interval, Timer

_TITLE = re.compile(r"===-+===\n(.*)\n===-+===\n")
_ROW = re.compile(r" (\d+\.\d+) \( *[\d.]+%\)  +(?:\d+  )*([A-Za-z].*)")
_ORDINAL = re.compile(r" #\d+$")
_LEAST_SHARE = 0.004
"""LLVM lists some 200 passes, most of which cost next to nothing."""
_PREFIXES = {"Pass execution timing report": "", "Analysis execution timing report": "(A) "}


def record_llvm_report(timer: Timer, report: str) -> None:
    """Record each pass and analysis beneath `timer`, slowest first."""
    seconds: defaultdict[str, float] = defaultdict(float)
    _, *tables = _TITLE.split(report)
    for title, table in zip(tables[::2], tables[1::2], strict=True):
        prefix = _PREFIXES.get(title.strip(" ."))
        if prefix is None:
            continue
        # llvmlite times each optimiser pass twice over. Distinct runs have distinct ordinals.
        rows = {name: float(wall) for wall, name in _ROW.findall(table) if name != "Total"}
        for name, wall in rows.items():
            seconds[prefix + _ORDINAL.sub("", name)] += wall
    least = _LEAST_SHARE * sum(seconds.values())
    for name, wall in sorted(seconds.items(), key=lambda row: -row[1]):
        if wall > least:
            timer.nest(name).record(Interval(wall))
