"""Sharing work among cores, in a way that lets Ctrl-C return at once.

Threads suit a few long simulations, since the C core lets them run at once. Many small regions
spend their time in Python, which only processes can share out.
"""

import gc
import os
import time
from collections.abc import Callable, Sequence
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


# With fewer items than this, a process costs more than it saves.
_ITEMS_PER_PROCESS = 16
# So many that the last keeps the other processes waiting for only a small part of the time.
_CHUNKS_PER_PROCESS = 16

_share: Callable[[slice], list[Any]]  # in a worker process: works on some of the items


def parallel_map(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    pure: bool = False,
    tell: Callable[[int], None] = lambda done: None,
) -> list[Result]:
    """`work` on each item, in order. `pure` work has no effect but its result, which pickles.

    `tell` is called now and then, in this thread, with the number of items that are done.
    """
    processes = min(jobs, len(items) // _ITEMS_PER_PROCESS)
    if pure and processes > 1 and _can_fork():
        return _in_processes(work, items, processes, tell)
    return _in_threads(work, items, jobs, tell)


def _can_fork() -> bool:
    """Whether this is the only thread, so that a child inherits no lock that another holds."""
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def _in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, tell: Callable[[int], None]
) -> list[Result]:
    """Forked workers inherit `work` and `items`, so only slices and results are pickled."""
    import multiprocessing
    import signal
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    def start_worker() -> None:
        global _share
        _share = lambda part: [work(item) for item in items[part]]  # noqa: E731
        gc.freeze()  # a collection would write to every inherited object, and so copy its page
        Thread(target=_end_with, args=[multiprocessing.parent_process()], daemon=True).start()
        signal.pthread_sigmask(signal.SIG_SETMASK, {*blocked, signal.SIGINT})

    if multiprocessing.current_process().daemon:  # which may have no children
        return _in_threads(work, items, jobs, tell)
    others = set(multiprocessing.active_children())
    size = max(len(items) // (jobs * _CHUNKS_PER_PROCESS), 1)
    try:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), start_worker) as pool:
            # An interrupt while the pool starts would leave workers that nobody knows of.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            try:
                try:
                    parts = [slice(first, first + size) for first in range(0, len(items), size)]
                    shares = [pool.submit(_do_share, part) for part in parts]
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
                results: list[Result] = []
                for share in shares:
                    results += share.result()
                    tell(len(results))
                return results
            except BaseException:
                for worker in set(multiprocessing.active_children()) - others:
                    worker.kill()  # or leaving the pool would wait for its work
                raise
    except (BrokenProcessPool, OSError, NotImplementedError):
        # A worker was killed, or the system has no processes or semaphores to spare.
        return _in_threads(work, items, 1, tell)
    finally:
        for _ in range(100):  # the pool's threads take a moment to end, and a next call must fork
            if not _can_fork():
                time.sleep(0.001)


def _do_share(part: slice) -> list[Any]:
    return _share(part)


def _end_with(parent: Any) -> None:
    """The pool's workers would wait for ever if their parent were killed."""
    parent.join()
    os._exit(1)


def _in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, tell: Callable[[int], None]
) -> list[Result]:
    """The standard pools of threads are slow to import, or wait for their work at exit."""
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    queue = iter(range(len(items)))

    def drain(tell: Callable[[int], None] = lambda done: None) -> None:
        try:
            for place in queue:
                if failures:
                    return
                results[place] = work(items[place])
                tell(len(results))
        except BaseException as failure:
            failures.append(failure)

    helpers = []
    for _ in range(min(jobs, len(items)) - 1):
        helper = Thread(target=drain, daemon=True)
        try:
            helper.start()
        except RuntimeError:  # no memory for another stack: fewer threads do the same work
            break
        helpers.append(helper)
    drain(tell)
    for helper in helpers:
        if not failures:
            helper.join()
    if failures:
        raise failures[0]
    return [results[place] for place in range(len(items))]
