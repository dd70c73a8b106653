"""Feeds the file that `clang -ftime-trace` writes to any back end."""

import json
import math
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import phases
from .manager import Interval, Timer

HEADER = "Source"
TEMPLATES = ("InstantiateClass", "InstantiateFunction")

_PHASES = {"Optimizer": phases.OPTIMISATION, "CodeGenPasses": phases.CODEGEN}
_NAMED_BY_DETAIL = ("RunPass", "RunLoopPass")
_PLUMBING = re.compile(
    r"ExecuteCompiler|Backend|OptModule|OptFunction|Total .*|PassManager<.*|.*PassAdaptor"
    r"|ModuleInlinerWrapperPass|DevirtSCCRepeatedPass|(Loop|CallGraph|Function) Pass Manager"
)
"""Events that only hold or sum others. Leaving them out puts each pass right under its phase."""


class _Event(NamedTuple):
    start: float
    end: float
    name: str
    detail: str


def record_clang_trace(timer: Timer, trace: str | bytes, thread: int | None = None) -> None:
    """Record clang's phases, passes, headers and templates beneath `timer`.

    Give a `thread` if the compiler ran beside the caller's own work. Raises ValueError, having
    recorded nothing, if the trace is damaged.
    """
    try:
        document = json.loads(trace)
        events = sorted(_events(document["traceEvents"]), key=lambda e: (e.start, -e.end))
        origin = document["beginningOfTime"] / 1e6 - time.time() + time.perf_counter()
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        raise ValueError(f"not a trace from clang -ftime-trace: {e}") from None
    holders = [(math.inf, timer)]
    for event in events:
        while holders[-1][0] <= event.start:
            holders.pop()
        limit, parent = holders[-1]
        child, end = parent.nest(event.name), min(event.end, limit)
        start = origin + event.start
        child.record(Interval(end - event.start, start=start, thread=thread, detail=event.detail))
        holders.append((end, child))


def _events(entries: list[dict[str, Any]]) -> Iterator[_Event]:
    """Headers come as pairs of begin and end entries, and all else as complete ones."""
    begun = []
    for entry in entries:
        if entry["ph"] == "b":
            begun.append(entry)
        elif entry["ph"] == "e":
            yield _event(begun.pop(), int(entry["ts"]))
        elif entry["ph"] == "X" and not _PLUMBING.fullmatch(entry["name"]):
            event = _event(entry, int(entry["ts"]) + int(entry["dur"]))
            if not _PLUMBING.fullmatch(event.name):
                yield event


def _event(entry: dict[str, Any], end: int) -> _Event:
    name, detail = str(entry["name"]), str(entry.get("args", {}).get("detail", ""))
    if name in _NAMED_BY_DETAIL:
        name, detail = detail, ""
    start = int(entry["ts"])
    return _Event(start / 1e6, max(start, end) / 1e6, _PHASES.get(name, name), detail)
