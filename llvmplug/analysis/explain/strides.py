"""How a loop's addresses move from one iteration to the next.

The loop is run on made-up numbers. Each register starts with a huge, arbitrary value; linear work
is done exactly, and any other gives a hash of its inputs. So two addresses come out close, or move
by a steady step, only if they would for all values. runtime/explain/strides.c does the running.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from llvmplug.arch.idioms import Role, idioms_of, playing
from llvmplug.machine import _core
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.instruction import Access, Flow, Instruction
from llvmplug.machine.shared.strides import Habit

# A step beyond this came from a register, and is not a constant of the code.
_LARGEST_CONSTANT = 1 << 24
# Accesses this close are taken for neighbours in one array.
_NEIGHBOURS = 256
# Every unroll factor up to 16 divides it.
_UNROLL_MULTIPLE = 720720
_CALLS = (Flow.CALL, Flow.INDIRECT_CALL)


class Touch(NamedTuple):
    """An access, by the instruction at `place`, at a made-up address."""

    place: int
    access: Access
    address: int


class Stream(NamedTuple):
    """The accesses that walk one array."""

    # Bytes an iteration, in either direction; None if the step is held in a register.
    stride: int | None
    touches: tuple[Touch, ...]


class Motion(NamedTuple):
    """What moves in a loop, and what stands still."""

    streams: tuple[Stream, ...]
    # Accesses to the same place in every iteration.
    fixed: tuple[Touch, ...]
    # Accesses with no steady step, such as table look-ups.
    irregular: tuple[Touch, ...]
    # The instructions that add a constant to a counter or pointer.
    counters: frozenset[int]
    # The step of the counter that ends the loop, if one does.
    count_step: int | None

    def stack_slots(self, architecture: str) -> list[Touch]:
        """The fixed accesses that lie in the function's frame."""
        stack = ARCHITECTURES[architecture].stack_pointer
        frame = idioms_of(architecture).frame_pointer
        return [
            touch
            for touch in self.fixed
            if (at := touch.access.address).base == stack or (at.base == frame and at.offset < 0)
        ]


def follow(code: Sequence[Instruction]) -> Motion:
    """The motion of a loop whose iteration is `code`."""
    counting = [place for place, item in enumerate(code) if item.updates and _only_counts(item)]
    test = _last_test(code)
    steps: dict[int, list[int | None]] = {place: [] for place in (*counting, *test)}  # of inputs
    result = idioms_of(code[0].architecture).result
    by_step: dict[int | None, list[Touch]] = defaultdict(list)
    for step, touch in _core.follow_strides(tuple(code), _habits(code), result, steps, Touch):
        by_step[step].append(touch)
    fixed, irregular = by_step.pop(0, []), by_step.pop(None, [])
    moving = [step for place in test for step in steps[place] if step != 0]
    count_step = abs(moving[0] or 0) if len(moving) == 1 else 0
    return Motion(
        streams=tuple(
            [one for step, group in by_step.items() for one in _streams(abs(step or 0), group)]
        ),
        fixed=tuple(fixed),
        irregular=tuple(irregular),
        counters=frozenset([p for p in counting if any(steps[p]) and None not in steps[p]]),
        count_step=count_step if 0 < count_step < _LARGEST_CONSTANT else None,
    )


def unlisted_calls(code: Sequence[Instruction]) -> tuple[int, ...]:
    """The places of the calls whose callee does not come next in `code`."""
    calls = [place for place, item in enumerate(code) if item.flow in _CALLS]
    return tuple([p for p in calls if p + 1 == len(code) or code[p + 1].address == code[p].end])


def _habits(code: Sequence[Instruction]) -> dict[int, tuple[int, int]]:
    """By place, the Habit and addend of the instructions that have one."""
    addend = idioms_of(code[0].architecture).addend
    habits: dict[int, tuple[int, int]]
    habits = {p: (Habit.MEMORY_ADD, addend(code[p])) for p in playing(code, Role.MEMORY_ADD)}
    habits |= dict.fromkeys(playing(code, Role.INTEGER_MOVE), (Habit.INTEGER_MOVE, 0))
    return habits | dict.fromkeys(unlisted_calls(code), (Habit.UNSEEN_CALL, 0))


def _only_counts(instruction: Instruction) -> bool:
    return not instruction.accesses and any(
        update.target == update.value.base for update in instruction.updates
    )


def _last_test(code: Sequence[Instruction]) -> list[int]:
    """The place of the instruction that decides the last branch, if there is one."""
    tested: set[str] | None = None
    for place in range(len(code) - 1, -1, -1):
        if tested is None and code[place].flow is Flow.BRANCH:
            tested = set(code[place].reads)
        elif tested and not tested.isdisjoint(code[place].writes):
            return [place]
    return []


def _streams(stride: int, touches: list[Touch]) -> Iterator[Stream]:
    if stride >= _LARGEST_CONSTANT:
        # The copies in an unrolled loop lie a fraction of the stride apart.
        phases = defaultdict(list)
        for touch in touches:
            phases[touch.address * _UNROLL_MULTIPLE % stride].append(touch)
        yield from (Stream(None, tuple(group)) for group in phases.values())
        return
    touches.sort(key=lambda touch: touch.address)
    gaps = [
        place
        for place, (before, after) in enumerate(pairwise(touches), 1)
        if after.address - before.address > max(stride, _NEIGHBOURS)
    ]
    for begin, end in pairwise((0, *gaps, len(touches))):
        yield Stream(stride, tuple(touches[begin:end]))
