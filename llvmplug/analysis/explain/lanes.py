"""Working out the size of the elements in the vectors that a loop loads and stores.

A vector load does not say whether it holds bytes or doubles. The first instruction that computes
on the data does, so the data is followed through copies and shuffles until it reaches one. The same
walk shows when some of the loaded lanes are thrown away.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from llvmplug.analysis.explain.strides import Stream, Touch
from llvmplug.arch.idioms import Role, idioms_of, plays
from llvmplug.machine.instruction import Instruction

_LARGEST_SCALAR = 8


class Lanes:
    """The element size of vector data, found by following it to the first work that has one."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.code = code
        idioms = idioms_of(code[0].architecture)
        self.own: dict[int, tuple[int, int]] = {}
        links = []
        writer: dict[str, int] = {}
        vector_work = _vector_work(code)
        for place, _, _ in vector_work:
            untyped = plays(code[place], Role.UNTYPED)
            self.own[place] = (0, 0) if untyped else idioms.lane_bits(code[place])
        for _ in range(2):  # the second round finds values carried from the iteration before
            for place, read, written in vector_work:
                links += [(writer[name], place) for name in read if name in writer]
                writer.update(dict.fromkeys(written, place))
        self.read_as = self._spread(((to, of) for of, to in reversed(links)), 0)
        self.written_as = self._spread(links, 1)

    def _spread(self, links: Iterable[tuple[int, int]], side: int) -> dict[int, int]:
        bits = {place: own[side] for place, own in self.own.items()}
        for giver, taker in links:
            if bits[giver] and not self.own[taker][side]:
                bits[taker] = min(bits[giver], bits[taker] or bits[giver])
        return bits

    def element_size(self, touch: Touch) -> int | None:
        """The bytes of an element of what `touch` moves."""
        instruction = self.code[touch.place]
        size = touch.access.size // (2 if plays(instruction, Role.PAIR) else 1)
        bits = (self.read_as if touch.access.loads else self.written_as).get(touch.place, 0)
        if bits >= 8:
            return min(size, bits // 8)
        return size if size <= _LARGEST_SCALAR else None


class _Value(NamedTuple):
    """What the instruction at `place` leaves in a vector register."""

    place: int
    register: str
    size: int


def bytes_kept(code: Sequence[Instruction], stream: Stream) -> int | None:
    """At most how many bytes of `stream` an iteration uses, if it only loads whole vectors.

    To take every other element, compilers load all and shuffle the wanted ones together. So this
    follows the data through shuffles, and adds up the vectors that reach any other work.
    """
    if any(t.access.stores or t.access.size <= _LARGEST_SCALAR for t in stream.touches):
        return None
    loads = {touch.place: touch.access.size for touch in stream.touches}
    held: dict[str, _Value] = {}
    used: set[_Value] = set()
    vector_work = _vector_work(code, loads)
    for _ in range(2):  # the second round finds values carried from the iteration before
        for place, read, written in vector_work:
            instruction = code[place]
            inputs = [held[name] for name in read if name in held]
            for name in written:
                held.pop(name, None)
            if not (inputs or place in loads):
                continue
            if written and _only_rearranges(instruction, inputs, loads):
                size = max(
                    instruction.vector_bits // 8,
                    loads.get(place, 0) // len(written),
                    *(value.size for value in inputs),
                )
                held.update({name: _Value(place, name, size) for name in written})
            else:
                used.update(inputs, [_Value(place, "", loads.get(place, 0))])
    return sum(value.size for value in used) or None


def _only_rearranges(
    instruction: Instruction, inputs: Sequence[_Value], loads: Collection[int]
) -> bool:
    if plays(instruction, Role.MERGE):
        return len(inputs) > 1 and not any(value.place in loads for value in inputs)
    return plays(instruction, Role.MOVE) or plays(instruction, Role.SHUFFLE)


def _vector_work(
    code: Sequence[Instruction], also: Collection[int] = ()
) -> list[tuple[int, tuple[str, ...], tuple[str, ...]]]:
    """The place of each instruction that uses vector registers, and those it reads and writes."""
    prefix = idioms_of(code[0].architecture).vector_prefix
    work = [(p, _among(i.reads, prefix), _among(i.writes, prefix)) for p, i in enumerate(code)]
    return [row for row in work if row[1] or row[2] or row[0] in also]


@lru_cache(maxsize=4096)
def _among(registers: tuple[str, ...], prefix: str) -> tuple[str, ...]:
    return tuple(name for name in registers if name.startswith(prefix))
