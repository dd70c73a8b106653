"""Saying what a prediction leaves out or assumes.

A *flag* is a reason to doubt the figure of a whole path, such as a call whose time is not known.
A *note* is one word beside a single instruction, such as "fused".
"""

from collections.abc import Iterator

from llvmplug.analysis.explain.strides import Touch
from llvmplug.analysis.explain.trial import Trial
from llvmplug.analysis.explain.vector_lengths import mode_flags
from llvmplug.analysis.results import Finding
from llvmplug.arch.idioms import Role, playing
from llvmplug.wording import count, series

# What LLVM's models give an instruction that nobody timed.
_PLACEHOLDER_LATENCY = 100


def path_flags(trial: Trial) -> Iterator[Finding]:
    """What the figures of this path leave out or assume."""
    if calls := trial.unfollowed_calls:
        callees = dict.fromkeys(_callee(trial, place) for place in calls)
        detail = f"calls {series(list(callees))}, whose time is not known"
        if not trial.model.is_tuned:
            detail += f": each call stands as a latency of {trial.settings.call_latency}"
        else:
            detail += " and is left out"
        yield Finding("call", detail, calls)
    yield from mode_flags(trial)
    if guesses := _guesses(trial):
        detail = f"the timing of {trial.mention(guesses)} is a guess or a placeholder"
        yield Finding("guessed", detail, guesses)
    if loads := _may_alias(trial):
        which = f"{count(len(loads), 'load')} at {trial.location(loads)}"
        detail = f"assumes no aliasing: that no store here feeds {which}"
        yield Finding("no-alias", f"{detail}. Each time one does, the load waits for it", loads)


def _may_alias(trial: Trial) -> tuple[int, ...]:
    """The loads that are assumed not to wait for a store, where there is reason to doubt it.

    Arrays that are walked side by side seldom overlap. But computed addresses collide, as in a
    histogram or a sort in place, and two pointers that never move may be the same.
    """
    if trial.model.is_tuned and not any(timing.assumed_no_alias for timing in trial.timings):
        return ()
    motion = trial.motion
    frame = motion.stack_slots(trial.model.cpu.architecture)
    fixed = {touch for touch in motion.fixed if not touch.access.pc_relative}.difference(frame)
    moving = [touch for stream in motion.streams for touch in stream.touches]
    suspects: list[Touch] = []
    for group in (fixed, motion.irregular):
        suspects += group if any(touch.access.stores for touch in group) else ()
    for ours, theirs in ((moving, motion.irregular), (motion.irregular, moving)):
        arrays = {touch.access.address.base for touch in theirs if touch.access.stores}
        suspects += (touch for touch in ours if touch.access.address.base in arrays)
    loads = sorted({touch.place for touch in suspects if touch.access.loads})
    return tuple(p for p in loads if trial.timings[p].assumed_no_alias or not trial.model.is_tuned)


def instruction_notes(trial: Trial) -> list[tuple[str, ...]]:
    """What is special about each instruction."""
    timings = list(enumerate(trial.timings))
    places = {
        "zero-idiom": [p for p, timing in timings if timing.zero_idiom],
        "eliminated": [p for p, timing in timings if timing.eliminated and not timing.zero_idiom],
        "fused": [p for p, timing in timings if timing.fused_with_next],
        "spill": trial.spills,
        "failed-forwarding": trial.failed_forwardings,
        "guessed": _guesses(trial),
        "call": trial.unfollowed_calls,
        "prefetch": playing(trial.code, Role.PREFETCH),
        "callee": [p for p, located in enumerate(trial.path) if located.callee],
    }
    notes: list[tuple[str, ...]] = [()] * len(timings)
    for note, applies_to in places.items():
        for place in applies_to:
            notes[place] += (note,)
    return notes


def _callee(trial: Trial, place: int) -> str:
    target = trial.path[place].instruction.target
    return trial.path[place].symbol or ("a function pointer" if target is None else hex(target))


def _guesses(trial: Trial) -> tuple[int, ...]:
    placeholder = None if trial.model.is_tuned else _PLACEHOLDER_LATENCY
    return tuple(
        [
            place
            for place, timing in enumerate(trial.timings)
            if (timing.guessed or timing.latency == placeholder) and not timing.is_call
        ]
    )
