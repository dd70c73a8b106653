"""Nested timers that any code can feed and any back end can collect. See docs/timing.md.

Only the interface is imported at once: every run of every command pays for it.
"""

from __future__ import annotations

from .manager import (
    NULL_TIMING,
    Interval,
    NullTimingManager,
    Timer,
    TimingManager,
    TimingScope,
    current_timer,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .clang import record_clang_trace
    from .default import DefaultTimingManager
    from .gcc import record_gcc_report
    from .trace import TraceTimingManager
else:
    _HOMES = {
        "DefaultTimingManager": "default",
        "TraceTimingManager": "trace",
        "record_clang_trace": "clang",
        "record_gcc_report": "gcc",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(__import__(f"{__name__}.{_HOMES[name]}", fromlist=[name]), name)


__all__ = [
    "NULL_TIMING",
    "DefaultTimingManager",
    "Interval",
    "NullTimingManager",
    "Timer",
    "TimingManager",
    "TimingScope",
    "TraceTimingManager",
    "current_timer",
    "record_clang_trace",
    "record_gcc_report",
]
