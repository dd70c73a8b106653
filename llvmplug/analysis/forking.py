"""Sharing work that runs in Python among processes, where threads would only take turns."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from llvmplug.errors import McaError

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 8

# In a worker, the function and its items. They are inherited, because they hold mapped files.
_inherited: list[Any] = []


def forked_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Generator[Result, None, None]:
    """`work` on each item, in order, and only a little ahead of the caller."""
    if jobs <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        pool = ProcessPoolExecutor(jobs, get_context("fork"), _start, (work, items))
    except (OSError, NotImplementedError):  # a sandbox with no semaphores
        yield from map(work, items)
        return
    pending: deque[Future[list[Any]]] = deque()
    try:
        for first in range(0, len(items), _CHUNK):
            pending.append(pool.submit(_run, first))
            if len(pending) > 2 * jobs:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor:
        raise McaError("a worker process died, perhaps for lack of memory. Try --jobs 1.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Item], Result], items: Sequence[Item]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, with no traceback
    _inherited[:] = work, items


def _run(first: int) -> list[Any]:
    work, items = _inherited
    return [work(item) for item in items[first : first + _CHUNK]]
