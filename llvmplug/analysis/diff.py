"""Comparing the regions of two builds. Fields follow the JSON of `mca diff`, key for key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from llvmplug.analysis.results import SCHEMA, InstructionResult, RegionResult, Report

# Aligning costs up to the product of two listings' lengths. Past this they are shown row by row.
MAX_ALIGNMENT = 1_000_000
_ROUNDING = 1e-6


@dataclass(frozen=True)
class ListingRow:
    """One row of two listings side by side: indices into each side's `instructions`."""

    # "same", "changed", "removed" or "added".
    change: str
    old: int | None
    new: int | None


@dataclass(frozen=True, kw_only=True)
class RegionDiff:
    """One region on one CPU, before and after."""

    id: str
    name: str
    cpu: str
    # "faster", "slower", "same", "added", "vanished", "broken" (only the old side could be
    # analysed) or "unknown" (the old side could not be).
    status: str
    # What the next three count cycles per: "element", "byte" or "iteration".
    basis: str | None = None
    old_cycles: float | None = None
    new_cycles: float | None = None
    # Above zero is slower.
    change_percent: float | None = None
    # Whether it fails the check that `fail_above` asks for.
    fails: bool = False
    old: RegionResult | None = None
    new: RegionResult | None = None
    listing: tuple[ListingRow, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Diff:
    """The comparison of two files: the old one's regions in order, then those added."""

    schema: int = SCHEMA
    model: str
    old_file: str
    new_file: str
    fail_above: float | None = None
    failed: bool = False
    warnings: tuple[str, ...] = ()
    regions: tuple[RegionDiff, ...] = ()


def compare_reports(
    old: Report, new: Report, old_file: str, new_file: str, fail_above: float | None = None
) -> Diff:
    """Pair regions by id and CPU; or by id alone, if each report is for one CPU."""
    warnings = [f"{old_file}: {warning}" for warning in old.warnings]
    warnings += [f"{new_file}: {warning}" for warning in new.warnings]
    if old.model != new.model:
        warnings.append(f"{old_file} used the {old.model} model, and {new_file} {new.model}")
    old_cpus, new_cpus = ({region.cpu for region in side.regions} for side in (old, new))
    by_cpu = len(old_cpus) > 1 or len(new_cpus) > 1
    if not by_cpu and old_cpus and new_cpus and old_cpus != new_cpus:
        warnings.append(f"{old_file} is for {min(old_cpus)}, and {new_file} for {min(new_cpus)}")
    before, after = _keyed(old, by_cpu), _keyed(new, by_cpu)
    regions = tuple(_compare(before.get(key), after.get(key), fail_above) for key in before | after)
    warnings += [
        f"{region.id}: the vector width changed, and the elements of an iteration are not known "
        "on both sides, so the iterations compared may do different amounts of work"
        for region in regions
        if region.basis == "iteration"
        and region.old
        and region.new
        and region.old.vector_bits != region.new.vector_bits
    ]
    return Diff(
        model=new.model,
        old_file=old_file,
        new_file=new_file,
        fail_above=fail_above,
        failed=any(region.fails for region in regions),
        warnings=tuple(dict.fromkeys(warnings)),
        regions=regions,
    )


def _keyed(report: Report, by_cpu: bool) -> dict[tuple[str, str, int], RegionResult]:
    """Static functions of one name in two files share an id. They pair in order."""
    seen: Counter[tuple[str, str]] = Counter()
    keyed = {}
    for region in report.regions:
        key = (region.id, region.cpu if by_cpu else "")
        keyed[*key, seen[key]] = region
        seen[key] += 1
    return keyed


def _compare(
    old: RegionResult | None, new: RegionResult | None, fail_above: float | None
) -> RegionDiff:
    either = new or old
    assert either
    before = old.cycles_per_iteration if old else None
    after = new.cycles_per_iteration if new else None
    basis = change = None
    if old is None or new is None:
        status = "added" if old is None else "vanished"
    elif before is None or after is None:
        status = "unknown" if before is None else "broken"
    else:
        basis, old_work, new_work = _basis(old, new)
        before, after = before / old_work, after / new_work
        change = 100 * (after - before) / max(before, _ROUNDING)
        change = change if abs(change) > _ROUNDING else 0.0
        status = "slower" if change > 0 else "faster" if change < 0 else "same"
    fails = fail_above is not None and (
        status in ("vanished", "broken") or (change or 0) > fail_above + _ROUNDING
    )
    return RegionDiff(
        id=either.id,
        name=either.name,
        cpu=either.cpu,
        status=status,
        basis=basis,
        old_cycles=before,
        new_cycles=after,
        change_percent=change,
        fails=fails,
        old=old,
        new=new,
        listing=tuple(_align(old.instructions, new.instructions)) if old and new else (),
    )


def _basis(old: RegionResult, new: RegionResult) -> tuple[str, int, int]:
    """The unit to compare by, and how many of them an iteration of each side does."""
    if old.elements_per_iteration and new.elements_per_iteration:
        return "element", old.elements_per_iteration, new.elements_per_iteration
    # Vector copies and bitwise work do not show their elements, yet vectorising them must pass.
    if old.vector_bits != new.vector_bits and old.bytes_per_iteration and new.bytes_per_iteration:
        return "byte", old.bytes_per_iteration, new.bytes_per_iteration
    return "iteration", 1, 1


def _align(
    old: Sequence[InstructionResult], new: Sequence[InstructionResult]
) -> Iterator[ListingRow]:
    """Align by mnemonic, since any edit renames registers and moves branch targets."""
    before, after = ([each.text.partition(" ")[0] for each in side] for side in (old, new))
    stretches = [(0, len(old), 0, len(new))]
    if before != after and len(old) * len(new) <= MAX_ALIGNMENT:
        matcher = SequenceMatcher(None, before, after, autojunk=len(new) > 200)
        stretches = [opcode[1:] for opcode in matcher.get_opcodes()]
    for old_low, old_high, new_low, new_high in stretches:
        for i, j in zip_longest(range(old_low, old_high), range(new_low, new_high)):
            if i is None or j is None:
                yield ListingRow("added" if i is None else "removed", i, j)
            else:
                same = old[i].bytes == new[j].bytes or old[i].text == new[j].text
                yield ListingRow("same" if same else "changed", i, j)
