"""Sharing work among threads, which the C core lets run at once."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """`work` on each item, in order. Ctrl-C returns at once, which a thread pool's exit won't."""
    if min(jobs, len(items)) <= 1:
        return [work(item) for item in items]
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
