"""The timing interface: a manager that back ends subclass, and the timers and scopes of clients.

Nothing here imports more than the interpreter has already loaded.
"""

from __future__ import annotations

import _thread
from abc import ABC, abstractmethod

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from typing import Any

    Name = str | Callable[[], str]


class Interval:
    """A finished stretch of time, in seconds, usually measured by another process.

    `start` is on the clock of `time.perf_counter`, or None if unknown. `user` defaults to `wall`,
    and `thread` to the calling thread. `detail` says what was worked on, such as a header.
    """

    __slots__ = ("detail", "start", "thread", "user", "wall")

    def __init__(
        self,
        wall: float,
        *,
        start: float | None = None,
        user: float | None = None,
        thread: int | None = None,
        detail: str = "",
    ) -> None:
        self.wall = wall
        self.start = start
        self.user = wall if user is None else user
        self.thread = _thread.get_native_id() if thread is None else thread
        self.detail = detail

    def __repr__(self) -> str:
        return (
            f"Interval({self.wall}, start={self.start}, user={self.user}, "
            f"thread={self.thread}, detail={self.detail!r})"
        )


class TimingManager(ABC):
    """What a back end subclasses. Handles are the back end's own; clients never look inside.

    The six hooks may be called from any thread.
    """

    enabled = True
    """False if times are thrown away, so that clients can skip collecting them."""

    @abstractmethod
    def root(self) -> Any:
        """The handle of the timer that holds all others."""

    @abstractmethod
    def nest(self, parent: Any, id: Hashable, name: Callable[[], str]) -> Any:
        """The child of `parent` with this `id`. Call `name` only when the child is first made."""

    @abstractmethod
    def start(self, handle: Any) -> None:
        """Begin an interval on the calling thread."""

    @abstractmethod
    def stop(self, handle: Any) -> None:
        """End the interval that the calling thread began."""

    @abstractmethod
    def record(self, handle: Any, interval: Interval) -> None:
        """Add an interval that was measured elsewhere."""

    def hide(self, handle: Any) -> None:  # noqa: B027 - a back end may ignore the request
        """Leave this timer out of reports, and show its children in its place."""

    def root_timer(self) -> Timer:
        return Timer(self, self.root())

    def root_scope(self) -> TimingScope:
        """A scope that measures the total."""
        return TimingScope(self.root_timer())

    def current(self) -> Timer:
        """The timer of this thread's innermost open scope of this manager, or else the root."""
        for scope in reversed(_open.scopes):
            if scope.timer.manager is self:
                return scope.timer
        return self.root_timer()

    def scope(self, name: Name, id: Hashable = None) -> TimingScope:
        """A scope nested in `current()`."""
        return self.current().scope(name, id)


class Timer:
    """A manager and one of its handles. `Timer()` is empty: it is false, and does nothing."""

    __slots__ = ("handle", "manager")

    def __init__(self, manager: TimingManager | None = None, handle: object = None) -> None:
        self.manager = manager
        self.handle = handle

    def __bool__(self) -> bool:
        return self.manager is not None

    def nest(self, name: Name, id: Hashable = None) -> Timer:
        """The child with this `id`, which defaults to the name. A callable name needs an `id`."""
        if self.manager is None:
            return self
        if isinstance(name, str):
            handle = self.manager.nest(self.handle, name if id is None else id, name.__str__)
        elif id is None:
            raise TypeError("a timer whose name is a callable needs an id")
        else:
            handle = self.manager.nest(self.handle, id, name)
        return Timer(self.manager, handle)

    def scope(self, name: Name, id: Hashable = None) -> TimingScope:
        """A scope on the child `nest(name, id)`."""
        return _EMPTY_SCOPE if self.manager is None else TimingScope(self.nest(name, id))

    def start(self) -> None:
        if self.manager is not None:
            self.manager.start(self.handle)

    def stop(self) -> None:
        if self.manager is not None:
            self.manager.stop(self.handle)

    def hide(self) -> None:
        if self.manager is not None:
            self.manager.hide(self.handle)

    def record(self, interval: Interval) -> None:
        if self.manager is not None:
            self.manager.record(self.handle, interval)


class TimingScope:
    """Runs a timer for the length of a `with` block."""

    __slots__ = ("_stack", "timer")

    def __init__(self, timer: Timer) -> None:
        self.timer = timer
        self._stack: list[TimingScope] | None = None

    def __enter__(self) -> TimingScope:
        if self.timer.manager is not None and self._stack is None:
            self.timer.start()
            self._stack = _open.scopes
            self._stack.append(self)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._stack is not None:
            self.stop()

    def stop(self) -> None:
        """Stop before the end of the block. Stopping again does nothing."""
        stack, self._stack = self._stack, None
        if stack is not None:
            stack.remove(self)
            self.timer.stop()

    def nest(self, name: Name, id: Hashable = None) -> TimingScope:
        """A scope inside this one. Another thread may call this and enter the result."""
        return self.timer.scope(name, id)

    def hide(self) -> None:
        self.timer.hide()


class NullTimingManager(TimingManager):
    """Stands in when timing is off. It builds no names and reads no clock."""

    enabled = False

    def root(self) -> None:
        return None

    def nest(self, parent: object, id: Hashable, name: Callable[[], str]) -> None:
        return None

    def start(self, handle: object) -> None:
        pass

    def stop(self, handle: object) -> None:
        pass

    def record(self, handle: object, interval: Interval) -> None:
        pass

    def root_timer(self) -> Timer:
        return _EMPTY_TIMER

    def current(self) -> Timer:
        return _EMPTY_TIMER

    def scope(self, name: Name, id: Hashable = None) -> TimingScope:
        return _EMPTY_SCOPE


class _OpenScopes(_thread._local):
    def __init__(self) -> None:
        self.scopes: list[TimingScope] = []


def current_timer() -> Timer:
    """The timer of this thread's innermost open scope, of any manager. Empty if none is open."""
    scopes = _open.scopes
    return scopes[-1].timer if scopes else _EMPTY_TIMER


_open = _OpenScopes()
_EMPTY_TIMER = Timer()
_EMPTY_SCOPE = TimingScope(_EMPTY_TIMER)
NULL_TIMING: TimingManager = NullTimingManager()
