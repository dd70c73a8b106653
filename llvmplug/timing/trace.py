"""The Chrome trace back end: keeps every interval, for a timeline that Perfetto opens."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .manager import Interval
from .tree import Node, TreeTimingManager


class Span(NamedTuple):
    """An interval placed on a timeline, in whole microseconds from the manager's creation.

    On each thread, spans lie wholly inside or outside each other, as trace viewers demand.
    """

    name: str
    thread: int
    start: int
    length: int
    detail: str


class TraceTimingManager(TreeTimingManager):
    """Collects intervals, and prints them in the Trace Event Format."""

    def __init__(self, *, clock: Callable[[], float] = time.perf_counter) -> None:
        super().__init__(clock=clock)
        self.epoch = time.time()
        """When the timeline begins, in seconds since 1970."""
        self._origin = clock()
        self._intervals: list[tuple[Node, Interval]] = []
        self._next_free: dict[Node | None, float] = {}

    def start(self, handle: Node) -> None:
        super().start(handle)
        self._next_free[handle] = self._clock()

    def record(self, handle: Node, interval: Interval) -> None:
        """An interval with no start is put after its last sibling, or at its parent's start."""
        with self._lock:
            start = interval.start
            if start is None:
                start = self._next_free.get(handle.parent, self._origin)
                interval = Interval(
                    interval.wall,
                    start=start,
                    user=interval.user,
                    thread=interval.thread,
                    detail=interval.detail,
                )
            self._next_free[handle] = start
            self._next_free[handle.parent] = start + interval.wall
            self._intervals.append((handle, interval))

    def intervals(self) -> list[tuple[Node, Interval]]:
        """Every interval with its timer. Those still running end now."""
        with self._lock:
            return self._intervals + self._unfinished()

    def timers(self) -> list[Node]:
        """Every timer, in the order of making, so that parents come first."""
        with self._lock:
            return list(self._nodes)

    def spans(self) -> Iterator[Span]:
        """The timeline, thread by thread, each span before those that it holds."""
        depths: dict[Node | None, int] = {None: 0}
        intervals = self.intervals()
        for node in self.timers():
            depths[node] = depths[node.parent] + 1
        threads = defaultdict(list)
        for node, interval in intervals:
            if not node.hidden:
                began = (interval.start or 0.0) - self._origin
                start, end = round(began * 1e6), round((began + interval.wall) * 1e6)
                threads[interval.thread].append(
                    (start, -end, depths[node], node.name, interval.detail)
                )
        for thread, found in threads.items():
            yield from _nested(thread, sorted(found))

    def json(self) -> str:
        """The trace, for https://ui.perfetto.dev or chrome://tracing."""
        spans = list(self.spans())
        shift = -min([0, *(span.start for span in spans)])
        return trace_document([trace_event(span, os.getpid(), shift) for span in spans])


def _nested(thread: int, found: list[tuple[int, int, int, str, str]]) -> Iterator[Span]:
    """Trim a span that outlasts the one it began in: two processes' clocks never quite agree."""
    ends: list[int] = []
    for start, negated_end, _, name, detail in found:
        while ends and ends[-1] <= start:
            ends.pop()
        end = max(start, min([-negated_end, *ends[-1:]]))
        ends.append(end)
        yield Span(name, thread, start, end - start, detail)


def trace_event(span: Span, process: int, shift: int = 0) -> str:
    """One "complete" event, `shift` microseconds later than the span."""
    detail = f',"args":{{"detail":{json.dumps(span.detail)}}}' if span.detail else ""
    return (
        f'{{"name":{json.dumps(span.name)},"ph":"X","pid":{process},"tid":{span.thread},'
        f'"ts":{span.start + shift},"dur":{span.length}{detail}}}'
    )


def trace_document(events: list[str]) -> str:
    return '{"displayTimeUnit":"ms","traceEvents":[\n' + ",\n".join(events) + "\n]}\n"
