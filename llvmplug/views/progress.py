"""A progress bar on standard error, shown only on a terminal and only if the work is slow."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_PAUSE = 0.1  # seconds before the first drawing, and between drawings


class ProgressBar:
    """Call it with a phase and how much of how much is done. Leaving its block erases it."""

    def __init__(self) -> None:
        wanted = sys.stderr is not None and sys.stderr.isatty()
        self._due = time.monotonic() + _PAUSE if wanted else None
        self._bar: Progress | None = None

    def __call__(self, phase: str, done: int, total: int) -> None:
        if self._due is None or time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
            self._bar.add_task(phase)
            self._bar.start()
        task = self._bar.tasks[0]
        if task.description != phase:
            self._bar.reset(task.id, description=phase)
        self._bar.update(task.id, completed=done, total=total, refresh=True)
        self._due = time.monotonic() + _PAUSE

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
