"""Advice: the changes that would make a path faster, and by how much.

Each rule looks for evidence of one kind of waste in the machine code. If it finds any, it changes
the instructions or lifts a limit, simulates again, and returns an `Idea`. This file runs the rules,
drops the ideas that gain too little, ranks the rest, and words them from the table in hints.py.
Nothing here is compiled: `mca try` does that.
"""

from collections.abc import Callable, Sequence
from functools import partial

from llvmplug.analysis.advice import dependencies, throughput, vectors
from llvmplug.analysis.advice.branchless import Guessing, go_branchless
from llvmplug.analysis.advice.idea import LEAST_SPEEDUP, Idea
from llvmplug.analysis.explain.elements import Work
from llvmplug.analysis.explain.trial import Trial
from llvmplug.analysis.results import Advice, Bound
from llvmplug.arch.idioms import idioms_of
from llvmplug.errors import McaError
from llvmplug.languages.language import Language
from llvmplug.wording import number

_Rule = Callable[[Trial], Idea | None]

# Of equal gains the earlier ranks first, so rules that name a change come before those that only
# lift a limit.
_RULES: tuple[_Rule, ...] = (
    dependencies.break_chain,
    dependencies.keep_in_registers,
    dependencies.remove_spills,
    throughput.replace_divides,
    throughput.align,
    throughput.unroll,
    throughput.relieve_ports,
    throughput.relieve_front_end,
    throughput.shorten,
    throughput.overlap,
)
# Advice that only lifts a limit is dropped if one of these changes, which ease it, is offered.
_REMEDIES = {
    "front-end": {"align"},
    "port": {"divide", "spill"},
    "width": {"unroll", "spill"},
    "window": {"divide"},
}
# The bounds that each kind of advice eases. Its gain stops at the highest of the rest. The other
# kinds remove instructions or share them among elements, which moves every bound.
_EASED = {
    "accumulators": {"dependency"},
    "chain": {"dependency"},
    "false-dependency": {"dependency"},
    "port": {"port"},
    "front-end": {"front-end"},
    "width": {"width", "front-end"},
}
# The rules that give one kind of advice, or kinds that ease the same bounds. Knowing that spares
# most of their simulations.
_KINDS: dict[_Rule, str] = {
    dependencies.break_chain: "accumulators",
    throughput.relieve_ports: "port",
    throughput.relieve_front_end: "front-end",
    throughput.shorten: "width",
    throughput.overlap: "window",
}
# These need other instructions, or another order, which a compiler chooses in ordinary code.
_FOR_ASSEMBLY = {"chain", "port", "front-end", "width", "window"}


def advise(
    trial: Trial,
    work: Work,
    repeated: bool,
    bounds: Sequence[Bound],
    guessing: Guessing | None,
    by_hand: bool,
    language: Language,
) -> tuple[Advice, ...]:
    """The changes that gain at least 5%, best first."""
    if trial.unfollowed_calls:  # any gain would be a share of an unknown whole
        return ()
    rules: list[_Rule]
    if repeated:
        now, rules = trial.cycles, [partial(vectors.use_vectors, work=work), *_RULES]
    else:
        now = trial.latency()
        rules = [partial(throughput.replace_divides, repeated=False)]
    if guessing:
        rules.append(partial(go_branchless, guessing=guessing))
    ideas = []
    for rule in rules:
        if (kind := _KINDS.get(rule)) and not _may_gain(kind, bounds, now, by_hand):
            continue
        try:
            idea = rule(trial)
        except McaError:  # the model may have no timing for the changed code
            continue
        if idea and (by_hand or idea.hint not in _FOR_ASSEMBLY):
            ideas.append(idea._replace(cycles=max(idea.cycles, _floor(idea.kind, bounds))))
    gains = [idea for idea in ideas if 0 < idea.cycles * LEAST_SPEEDUP <= (idea.before or now)]
    kinds = {idea.kind for idea in gains}
    advice = (
        _worded(trial, idea, idea.before or now, language)
        for idea in gains
        if kinds.isdisjoint(_REMEDIES.get(idea.kind, ()))
    )
    return tuple(sorted(advice, key=lambda one: -one.speedup))


def _floor(kind: str, bounds: Sequence[Bound]) -> float:
    """The highest of the bounds that some kind of advice leaves alone."""
    eased = _EASED.get(kind)
    return max([0.0, *[bound.cycles for bound in bounds if eased and bound.kind not in eased]])


def _may_gain(kind: str, bounds: Sequence[Bound], now: float, by_hand: bool) -> bool:
    return (by_hand or kind not in _FOR_ASSEMBLY) and _floor(kind, bounds) * LEAST_SPEEDUP <= now


def _worded(trial: Trial, idea: Idea, now: float, language: Language) -> Advice:
    cpu = trial.model.cpu
    target = f"{idioms_of(cpu.architecture).cpu_flag}={cpu.name}"
    names = {"cpu": cpu.name, "snake_cpu": cpu.name.replace("-", "_"), "target": target}
    hint = language.hint(idea.hint).filled({**names, **idea.values})
    return Advice(
        kind=idea.kind,
        detail=f"{idea.action}: {number(now)} to {idea.qualifier}{number(idea.cycles)} cycles",
        cycles=round(idea.cycles, 4),
        speedup=round(now / idea.cycles, 2),
        hint=hint.sentence,
        instructions=tuple(idea.instructions),
        basis=idea.basis,
        flags=hint.flags,
        caveat=hint.caveat,
    )
