"""The bodies of a region that stands for source code: markers, fences or a whole function."""

from typing import NamedTuple

from llvmplug.binary.bodies import Code, body
from llvmplug.binary.levels import Level, Levels, Spans
from llvmplug.binary.model import Body
from llvmplug.errors import McaError
from llvmplug.machine.decoder import sweep
from llvmplug.machine.instruction import Flow

MAX_VERSIONS = 64


class Bodies(NamedTuple):
    """What a region resolves to."""

    main: Body
    versions: tuple[Body, ...] = ()
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def marked_bodies(code: Code, spans: Spans) -> Bodies:
    """The loops that `spans` stand for, or else their instructions as a block."""
    levels = Levels(code, spans)
    chosen = levels.choose()
    if not chosen:
        return block_bodies(code, levels, spans)
    found = loop_bodies(code, chosen)
    if (count := len(levels.source_loops(level.loop for level in chosen))) > 1:
        warning = (
            f"holds {count} different loops, and the others are listed as versions. "
            "Mark each by itself to tell them apart."
        )
        found = found._replace(warnings=(*found.warnings, warning))
    return found


def loop_bodies(code: Code, chosen: list[Level]) -> Bodies:
    """The first loop as the main version, and the rest as others."""
    warnings, notes = [], []
    if skipped := chosen[0].skipped:
        outer = "the loop around it only steps" if skipped == 1 else "the loops around it only step"
        notes.append(f"is the inner loop of the marked nest: {outer} indices")
    if len(chosen) > MAX_VERSIONS:
        warnings.append(f"has {len(chosen):,} versions, of which {MAX_VERSIONS} are listed")
    main, *others = (code.loop(level.loop) for level in chosen[:MAX_VERSIONS])
    return Bodies(main, tuple(others), tuple(warnings), tuple(notes))


def block_bodies(code: Code, levels: Levels, spans: Spans) -> Bodies:
    """A region with no loop: its instructions, which need not be adjacent."""
    image = code.leaves.program.image
    for begin, end in spans.ranges:
        rows = sweep(image.architecture, image.read(begin, end), branches_only=True)
        if (row := rows.flows.find(Flow.INVALID)) >= 0:
            address = image.shown(begin) + rows.offsets[row]
            raise McaError(f"the bytes at {address:#x} are not a whole, known instruction")
    instructions = levels.instructions()
    if not instructions:
        raise McaError("the region has no instructions: its code was optimised away")
    path = code.leaves.path(instructions)
    warnings = []
    if names := dict.fromkeys(call.name for call in path.calls if call.name and not call.followed):
        callees = ", ".join(map(str, names))
        warnings.append(f"has no loop. Its work may be in {callees}, which it calls.")
    return Bodies(body("block", instructions, [path]), (), tuple(warnings))
