"""The bottleneck analysis and its critical sequence."""

from collections.abc import Sequence

from llvmplug.analysis.compat.bottlenecks import Bottlenecks
from llvmplug.analysis.compat.critical_sequence import Link
from llvmplug.arch.idioms import idioms_of
from llvmplug.machine.instruction_set import register_names
from llvmplug.machine.model import CpuModel
from llvmplug.machine.shared.records import LinkCause
from llvmplug.views.compat.columns import rounded, row

_CARRIED = (" |", " |    < loop carried > ", " |")


def _reason(link: Link, model: CpuModel, iterations: int, intel: bool) -> str:
    if link.cause is LinkCause.MEMORY:
        return "## MEMORY dependency."
    if link.cause is LinkCause.RESOURCE:
        name = next(resource.name for resource in model.resources if resource.mask == link.subject)
        chance = link.frequency * 100 // iterations
        return f"## RESOURCE interference:  {name} [ probability: {chance}% ]"
    architecture = model.cpu.architecture
    name = register_names(architecture)[link.subject]
    idioms = idioms_of(architecture)
    sigil = "" if intel else idioms.register_sigil
    # A tuple of registers, such as Q0_Q1, has no spelling but its name.
    spelling = idioms.register_spellings.get(name, name if "_" in name else name.lower())
    return f"## REGISTER dependency:  {sigil}{spelling}"


def _sequence(links: Sequence[Link], reasons: Sequence[str], texts: Sequence[str]) -> list[str]:
    def listed(margin: str, start: int, stop: int) -> list[str]:
        return [row((0, f"{margin}{index}."), (14, texts[index])) for index in range(start, stop)]

    size = len(texts)
    lines = ["", "Critical sequence based on the simulation:", ""]
    lines.append(row((14, "Instruction"), (58, "Dependency Information")))
    first = links[0].source % size
    if first >= links[0].target % size:
        lines += [*listed(" +----< ", first, first + 1), *_CARRIED]
        position = 0
    else:
        lines += listed(" " * 8, 0, first) + listed(" +----< ", first, first + 1)
        position = first + 1
    for link, reason in zip(links, reasons, strict=True):
        target = link.target % size
        stop = target if position <= target else size
        lines += listed(" |      ", position, stop)
        position = max(position, stop)
        lines += _CARRIED if position != target else ()
        lines.append(row((0, listed(" +----> ", target, target + 1)[0]), (58, reason)))
        position += 1
    return lines + listed(" " * 8, position, size)


def bottleneck_view(
    found: Bottlenecks, model: CpuModel, texts: Sequence[str], iterations: int, intel: bool
) -> list[str]:
    """The lines of the view."""

    def share(cycles: int) -> str:
        return f"[ {rounded(cycles * 100 / found.cycles, 2)}% ]"

    if not found.stalled or not found.pressure:
        return ["", "", "No resource or data dependency bottlenecks discovered."]
    lines = [
        "",
        "",
        f"Cycles with backend pressure increase {share(found.pressure)}",
        "Throughput Bottlenecks: ",
        f"  Resource Pressure       {share(found.resources)}",
        *(f"  - {name}  {share(cycles)}" for name, cycles in found.by_resource.items()),
        f"  Data Dependencies:      {share(found.data)}",
        f"  - Register Dependencies {share(found.registers)}",
        f"  - Memory Dependencies   {share(found.memory)}",
    ]
    if found.sequence:
        reasons = [_reason(link, model, iterations, intel) for link in found.sequence]
        lines += _sequence(found.sequence, reasons, texts)
    return lines
