"""How much work one iteration does, so that scalar, unrolled and vector builds compare fairly.

The elements of an iteration are those that it takes from the array that it takes fewest from.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from llvmplug.analysis.idioms import Role, idioms_of, plays
from llvmplug.analysis.strides import Motion, Stream, Touch
from llvmplug.machine.instruction import Instruction

_LARGEST_SCALAR = 8


class Work(NamedTuple):
    """The work of one iteration. What is unknown is None."""

    elements: int | None = None
    # Summed over the arrays; one that is both read and written counts once.
    bytes: int | None = None
    # The bytes of the widest element.
    element_size: int | None = None


def measure_work(code: Sequence[Instruction], motion: Motion, by_counter: bool) -> Work:
    """The work of `code`. If it walks no array, its counter may be trusted to step by elements."""
    if not motion.streams:
        return Work(motion.count_step if by_counter else None)
    lanes = _Lanes(code)
    counts = []
    sizes = []
    for stream in motion.streams:
        known = {touch: size for touch in stream.touches if (size := lanes.element_size(touch))}
        if known:
            sizes.append(max(known.values()))
            counts.append(_covered(stream, [known.get(t, sizes[-1]) for t in stream.touches]))
    total = sum(_covered(stream, [1] * len(stream.touches)) for stream in motion.streams)
    return Work(min(counts, default=None), total, max(sizes, default=None))


def scale_work(motion: Motion, scalar_motion: Motion, scalar: Work) -> Work | None:
    """The work of a loop, from that of a scalar version that walks the same arrays more slowly.

    This is surer than reading element sizes from vector instructions: copies and bitwise work
    have none, and vector loads take in gaps that scalar ones skip.
    """
    ours, theirs = (sorted(s.stride or 0 for s in m.streams) for m in (motion, scalar_motion))
    if not (scalar.elements and scalar.bytes and ours and len(ours) == len(theirs)):
        return None
    if not all(ours + theirs) or ours[0] * scalar.elements % theirs[0]:
        return None
    if any(a * theirs[0] != b * ours[0] for a, b in zip(ours, theirs, strict=True)):
        return None
    return Work(
        scalar.elements * ours[0] // theirs[0],
        scalar.bytes * ours[0] // theirs[0],
        scalar.element_size,
    )


def is_dense(stream: Stream) -> bool:
    """Whether the stream touches every byte that it passes."""
    return _covered(stream, [1] * len(stream.touches)) == stream.stride


def _covered(stream: Stream, sizes: Sequence[int]) -> int:
    """How many elements of the given sizes the touches reach that earlier iterations do not."""
    starts = {
        touch.address + offset
        for touch, size in zip(stream.touches, sizes, strict=True)
        for offset in range(0, touch.access.size, size)
    }
    return len({start % stream.stride for start in starts} if stream.stride else starts)


class _Lanes:
    """The element size of vector data, found by following it to the first work that has one."""

    def __init__(self, code: Sequence[Instruction]) -> None:
        self.code = code
        idioms = idioms_of(code[0].architecture)
        self.own: dict[int, tuple[int, int]] = {}
        links = []
        writer: dict[str, int] = {}
        for _ in range(2):  # the second round finds values carried from the iteration before
            for place, instruction in enumerate(code):
                read, written = (
                    [name for name in names if name.startswith(idioms.vector_prefix)]
                    for names in (instruction.reads, instruction.writes)
                )
                if (read or written) and place not in self.own:
                    untyped = plays(instruction, Role.UNTYPED)
                    self.own[place] = (0, 0) if untyped else idioms.lane_bits(instruction)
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
