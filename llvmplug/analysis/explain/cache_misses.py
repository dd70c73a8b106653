"""Finding the accesses that may miss the caches.

Prefetchers hide the misses of a loop that walks an array closely. They cannot follow a pointer
*chase*, where each address comes from the load before; nor a *gather*, whose addresses come from
other data; and a *stride* of a cache line or more fetches a whole line for each element. A look-up
in a table that the code shows to be small is none of these.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from llvmplug.analysis.explain.stalls import Stalls, moving_loads, reached_from, stall_costs
from llvmplug.analysis.explain.strides import Stream, Touch
from llvmplug.analysis.explain.trial import Trial
from llvmplug.analysis.results import Finding, Prediction
from llvmplug.arch.idioms import Role, idioms_of, playing, plays
from llvmplug.machine.instruction import Instruction
from llvmplug.machine.simulation import Dependency

# Bytes. Nearly every CPU that has a model has cache lines of this size.
LINE_BYTES = 64
# Entries. Of four bytes each, they take half of the smallest first-level cache in use.
_SMALL_TABLE = 4096


def cache_stalls(trial: Trial, others: Sequence[Prediction]) -> Stalls:
    """The accesses that the hardware's prefetchers cannot be relied on to hide."""
    scattered = _scattered(trial)
    chased, waits = _chased(trial, {touch.place for touch in scattered if touch.access.loads})
    gathered = [touch for touch in scattered if touch.place not in chased]
    strided = [stream for stream in trial.motion.streams if _lines_skipped_to(stream)]
    causes = []
    if chased:
        causes.append(f"{trial.mention(chased)} chases pointers, so misses cannot overlap")
    if gathered:
        causes.append(f"{trial.mention(_places(gathered))} gathers from scattered addresses")
    if strided:
        causes.append(_describe_strides(trial, strided))
    if not causes:
        worst = max(others, key=lambda other: other.cycles_if_cache_misses or 0, default=None)
        if worst is None or worst.cycles_if_cache_misses is None:
            return Stalls()
        (flag,) = (flag for flag in worst.flags if flag.kind == "cache")
        elsewhere = Finding("cache", f"on another path, {flag.detail}")
        return Stalls((elsewhere,), worst.cycles_if_cache_misses)
    costs = stall_costs(trial.model)
    lines = _lines_gathered(trial, gathered) + sum(map(_lines_skipped_to, strided))
    waiting = max(waits, lines / costs.misses_in_flight) * costs.memory_latency
    touches = [*scattered, *(touch for stream in strided for touch in stream.touches)]
    detail = (
        f"{'; '.join(causes)}. The figure holds only while the data is in the first-level cache; "
        '"mca run" shows whether it is'
    )
    return Stalls((Finding("cache", detail, _places(touches)),), round(trial.cycles + waiting, 2))


def with_misses_of_versions(main: Prediction, versions: Sequence[Prediction]) -> Prediction:
    """Compilers make a fast version of a strided loop for a stride of one. It may never run."""
    strided = next((one for one in versions if one.cycles_if_cache_misses), None)
    if main.error or main.cycles_if_cache_misses or not strided:
        return main
    (flag,) = (flag for flag in strided.flags if flag.kind == "cache")
    scale = (main.elements_per_iteration or 1) / (strided.elements_per_iteration or 1)
    return replace(
        main,
        cycles_if_cache_misses=round(scale * (strided.cycles_if_cache_misses or 0), 2),
        flags=(Finding("cache", f"in another version of this loop, {flag.detail}"), *main.flags),
    )


def _places(touches: Iterable[Touch]) -> tuple[int, ...]:
    return tuple(sorted({touch.place for touch in touches}))


def _scattered(trial: Trial) -> list[Touch]:
    """The accesses whose address may jump anywhere from one iteration to the next.

    Such a value starts as loaded data, as a product, or in a recurrence that does more than add,
    like a random generator or a binary search. It passes to whatever is computed from it, unless
    that is small whatever goes in: a byte, a few masked bits, or the result of a comparison.
    """
    if not trial.motion.irregular:
        return []
    code = trial.code
    largest = idioms_of(code[0].architecture).largest_result
    recurring = {link.consumer for chain in trial.chains for link in chain.recurrence}
    sources = moving_loads(trial)
    sources.update(playing(code, Role.MULTIPLY))
    sources |= {place for place in recurring if not _only_adds(code[place])}
    comparisons = set(playing(code, Role.COMPARE))

    def is_wide(place: int) -> bool:
        bound = 0 if place in comparisons else largest(code[place])
        return bound is None or bound >= _SMALL_TABLE

    jumpy = reached_from(trial, sources, is_wide)
    by_address = set()
    holding: set[str] = set()  # the registers that have such a value
    for place, instruction in [*enumerate(code)] * 2:
        written: Iterable[str] = instruction.writes
        for access in instruction.accesses:
            if access.address.base in holding or access.address.index in holding:
                by_address.add(place)
        if instruction.accesses and instruction.updates:
            written = set(written).difference([update.target for update in instruction.updates])
        if place in jumpy:
            holding.update(written)
        else:
            holding.difference_update(written)
    return [
        touch
        for touch in trial.motion.irregular
        if touch.place in by_address or (touch.access.opaque and code[touch.place].vector_bits)
    ]


def _only_adds(instruction: Instruction) -> bool:
    roles = (Role.SUM, Role.STEP, Role.MOVE)
    return bool(instruction.updates) or any(plays(instruction, role) for role in roles)


def _chased(trial: Trial, loads: set[int]) -> tuple[tuple[int, ...], float]:
    """The loads whose address needs their own last result, and how many in a row an iteration."""
    chased: set[int] = set()
    most = 0.0
    for chain in trial.chains if loads else ():
        own = {
            link.consumer
            for link in chain.recurrence
            if link.consumer in loads and _enters_by_address(trial, link)
        }
        chased |= own
        most = max(most, len(own) / max(sum(link.distance for link in chain.recurrence), 1))
    return tuple(sorted(chased)), most


def _enters_by_address(trial: Trial, link: Dependency) -> bool:
    written = trial.code[link.producer].writes if link.register else ()
    addresses = (access.address for access in trial.code[link.consumer].accesses)
    return any(address.base in written or address.index in written for address in addresses)


def _lines_gathered(trial: Trial, touches: Iterable[Touch]) -> int:
    """A line for each record that is touched, and for each lane of a gather instruction."""
    lanes = 0
    records = set()
    for touch in touches:
        instruction = trial.code[touch.place]
        if touch.access.opaque:
            lanes += instruction.vector_bits // (instruction.element_bits or 32)
        else:
            records.add(touch.address - touch.access.address.offset)
    return lanes + len(records)


def _lines_skipped_to(stream: Stream) -> int:
    """How many cache lines an iteration reaches by steps of a line or more; 0 if it walks closely.

    An unrolled loop has a long stride too, but its accesses lie all along it.
    """
    if stream.stride is None:
        return len({touch.address // LINE_BYTES for touch in stream.touches})
    stride = stream.stride
    first = min(touch.address for touch in stream.touches)
    spans = sorted(((t.address - first) % stride, t.access.size) for t in stream.touches)
    gaps = sum(
        after - (start + size) >= LINE_BYTES // 2
        for (start, size), (after, _) in pairwise([*spans, (stride, 0)])
    )
    return gaps if gaps and stride // gaps >= LINE_BYTES else 0


def _describe_strides(trial: Trial, streams: Sequence[Stream]) -> str:
    which = trial.mention(_places(touch for stream in streams for touch in stream.touches))
    steps = [stream.stride // _lines_skipped_to(stream) for stream in streams if stream.stride]
    if steps:
        return f"{which} steps by {max(steps):,} bytes, to a new cache line each time"
    return f"{which} steps by a variable stride, which may be a cache line or more"
