"""Sharing work among cores so that Ctrl-C returns at once, which the standard pools don't allow.

Threads suit a few long simulations, since the C core lets them run at once. Many small regions
spend their time in Python, which only processes can share out.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


# With fewer items than this, a process costs more than it saves.
_ITEMS_PER_PROCESS = 16


def parallel_map(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, pure: bool = False
) -> list[Result]:
    """`work` on each item, in order. `pure` work has no effect but its result, which pickles."""
    if min(jobs, len(items)) <= 1:
        return [work(item) for item in items]
    processes = min(jobs, len(items) // _ITEMS_PER_PROCESS)
    if pure and processes > 1 and _can_fork():
        return _in_processes(work, items, processes)
    return _in_threads(work, items, jobs)


def _can_fork() -> bool:
    """Whether this is the only thread, so that a child inherits no lock that another holds."""
    try:
        return len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


def _in_processes(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    import pickle

    def share(number: int) -> list[Result]:
        return [work(item) for item in items[number::jobs]]

    parent = os.getpid()
    pipes: dict[int, BinaryIO] = {}
    with ExitStack() as cleanup:
        for number in range(1, jobs):
            try:
                reader, writer = os.pipe()
                receiving = cleanup.enter_context(open(reader, "rb"))
                with open(writer, "wb") as sending:
                    if not (child := os.fork()):
                        receiving.close()
                        pickle.dump(share(number), sending)
                        sending.flush()
            except OSError:
                break
            finally:
                if os.getpid() != parent:
                    os._exit(0)
            pipes[number] = receiving
            cleanup.callback(_end, child)
        # Besides its own, the parent does the share of a child that failed, and so meets the error.
        shares = [_received(pipes.get(number)) or share(number) for number in range(jobs)]
    return [shares[place % jobs][place // jobs] for place in range(len(items))]


def _received(pipe: BinaryIO | None) -> Any:
    import pickle

    with suppress(EOFError, pickle.UnpicklingError):
        return pickle.load(pipe) if pipe else None


def _end(child: int) -> None:
    import signal

    with suppress(ChildProcessError):  # the caller may ignore SIGCHLD, which reaps children
        if os.waitpid(child, os.WNOHANG)[0] == 0:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _in_threads(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    from threading import Thread

    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    queue = iter(range(len(items)))

    def drain() -> None:
        try:
            for place in queue:
                if failures:
                    return
                results[place] = work(items[place])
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
    drain()
    for helper in helpers:
        if not failures:
            helper.join()
    if failures:
        raise failures[0]
    return [results[place] for place in range(len(items))]
