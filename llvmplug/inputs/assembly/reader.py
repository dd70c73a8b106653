"""The regions of an assembly text, in the form that a binary's have."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from llvmplug.arch.syntax import guess_architecture
from llvmplug.errors import McaError
from llvmplug.flow.model import Body, Located, NoRegions, Path, Region, Regions, SourceLine
from llvmplug.inputs.assembly.assembled import AssembledText, assemble_program
from llvmplug.inputs.assembly.instruments import Instruments
from llvmplug.inputs.assembly.pasted import cleaned
from llvmplug.inputs.assembly.pieces import Piece
from llvmplug.machine.architecture import host_architecture
from llvmplug.machine.instruction import Given
from llvmplug.markers.names import MARKER_PREFIX
from llvmplug.markers.spellings import FENCE_PREFIX
from llvmplug.objects.demangle import demangle, spellings
from llvmplug.objects.files import parse
from llvmplug.objects.image import Image
from llvmplug.regions.iaca import iaca_regions
from llvmplug.regions.reader import ExactRegion, exact_regions, read_regions
from llvmplug.regions.unmarked import loops_of_functions
from llvmplug.segments import SECTION
from llvmplug.toolchain.assembler import assemble
from llvmplug.wording import series


def _exact(name: str, source: SourceLine, pieces: Sequence[Piece]) -> ExactRegion:
    spans: list[tuple[int, int]] = []
    for piece in pieces:
        begin = spans.pop()[0] if spans and spans[-1][1] == piece.offset else piece.offset
        spans.append((begin, piece.offset + len(piece.code)))
    lines = {piece.offset: SourceLine(*piece.source) for piece in pieces}
    return ExactRegion(name, pieces[0].section if pieces else 0, tuple(spans), source, lines)


def _joined(parts: Sequence[Region]) -> Region:
    """Code in several sections, one after another."""
    bodies = [part.body for part in parts if part.body]
    if len(parts) == 1 or len(bodies) < len(parts):
        return next((part for part in parts if not part.body), parts[0])
    path = Path(
        tuple(each for body in bodies for each in body.paths[0].instructions),
        calls=tuple(call for body in bodies for call in body.paths[0].calls),
    )
    instructions = tuple(each for body in bodies for each in body.instructions)
    widest = max(body.vector_bits for body in bodies)
    return replace(parts[0], body=Body("block", instructions, (path,), vector_bits=widest))


def _commented(program: AssembledText, name: str) -> Regions:
    wanted, counts = [], []
    for excerpt in program.excerpts:
        if (excerpt.begin is None) != (excerpt.end is None):
            found, absent = ("BEGIN", "END") if excerpt.begin else ("END", "BEGIN")
            line = excerpt.begin or excerpt.end
            raise McaError(
                f"{name}:{line}: this LLVM-MCA-{found} has no LLVM-MCA-{absent}. Add one."
            )
        sections: dict[int, list[Piece]] = {}
        for piece in excerpt.pieces:
            sections.setdefault(piece.section, []).append(piece)
        for pieces in sections.values() or [[]]:
            source = SourceLine(*pieces[0].source) if pieces else SourceLine(name, 1)
            if source.file == name and excerpt.begin:
                source = SourceLine(name, excerpt.begin)
            wanted.append(_exact(excerpt.name, source, pieces))
        counts.append(len(sections) or 1)
    made = exact_regions(program.elf, wanted)
    parts = iter(made.regions)
    regions = tuple(_joined([next(parts) for _ in range(count)]) for count in counts)
    return Regions(program.architecture, regions, (*program.warnings, *made.warnings))


def _chosen(found: Regions, names: Sequence[str], name: str) -> Regions:
    for wanted in names:
        if not any(wanted in (region.name, region.id) for region in found.regions):
            known = series(list(dict.fromkeys(each.name or each.id for each in found.regions)), 8)
            raise NoRegions(f'{name} has no region "{wanted}". It has: {known}.')
    kept = (each for each in found.regions if not names or each.name in names or each.id in names)
    return replace(found, regions=tuple(kept))


def _with_records(text: str, name: str, architecture: str) -> bytes:
    """The object of a compiler's output that holds our own kinds of marker."""
    if FENCE_PREFIX in text:
        from llvmplug.codegen.lowering import lower_assembly

        text = lower_assembly(text, architecture, source_name=name).text
    return assemble(text, architecture, name=name)


def read_assembly(
    text: str,
    name: str,
    architecture: str | None,
    *,
    names: Sequence[str] = (),
    function: str | None = None,
    address_range: tuple[int, int] | None = None,
) -> Regions:
    """The marked regions of `text`. With no markers: its functions' loops, or else all of it.

    `architecture` is used only if the text does not show its own.
    """
    text, symbols, exact = cleaned(text)
    architecture = guess_architecture(text) or architecture or host_architecture().name
    if function:
        function = next((s for s, shown in symbols.items() if _is_named(shown, function)), function)
    ours = any(sign in text for sign in (SECTION, FENCE_PREFIX, MARKER_PREFIX.decode()))
    if ours and "LLVM-MCA-" not in text:
        elf = _with_records(text, name, architecture)
        return read_regions(
            elf, names=names, function=function, address_range=address_range, label=name
        )
    program = assemble_program(exact or text, name, architecture)
    if not any(excerpt.pieces or excerpt.begin for excerpt in program.excerpts):
        raise McaError(f"{name} has no instructions")
    is_marked = program.excerpts[0][1:3] != (None, None)
    iaca = "LLVM-MCA-" not in text and any(iaca_regions(Image(parse(program.elf, name))))
    if iaca or function or address_range:
        found = read_regions(
            program.elf, names=names, function=function, address_range=address_range, label=name
        )
    else:
        loops = None if is_marked else _function_loops(program)
        found = _chosen(_renamed(loops or _commented(program, name), symbols), names, name)
    regions = (_instrumented(region, program.instruments) for region in found.regions)
    return _renamed(replace(found, regions=tuple(regions)), symbols)


def assembled_object(text: str, name: str, architecture: str | None) -> bytes:
    """The object file of a text, for commands that take binaries."""
    text, _, exact = cleaned(text)
    architecture = guess_architecture(text) or architecture or host_architecture().name
    return assemble_program(exact or text, name, architecture).elf


def _is_named(shown: str, function: str) -> bool:
    return function == shown or function in spellings(demangle(shown))


def _function_loops(program: AssembledText) -> Regions | None:
    (whole,) = program.excerpts
    places = ((p.section, p.offset, p.code, SourceLine(*p.source)) for p in whole.pieces)
    return loops_of_functions(program.elf, places)


def _renamed(found: Regions, symbols: Mapping[str, str]) -> Regions:
    """With the names that were pasted, in place of the symbols that stood for them."""

    def one(region: Region) -> Region:
        if (shown := symbols.get(symbol := region.function or "")) is None:
            return region
        shown = demangle(shown)
        name, identity = (text.replace(symbol, shown) for text in (region.name, region.id))
        return replace(region, function=shown, name=name, id=identity)

    return replace(found, regions=tuple(map(one, found.regions))) if symbols else found


def _instrumented(region: Region, found: dict[tuple[int, int], Instruments]) -> Region:
    """A region of that text, with what holds for each of its instructions."""
    if not found or not region.body:
        return region
    by_offset = {offset: each for (_, offset), each in found.items()}

    def one(located: Located) -> Located:
        mode, latency = by_offset.get(located.instruction.address, Instruments())
        if located.linked.mode and not (mode and mode.given is Given.BY_COMMENT):
            mode = located.linked.mode  # control flow knows better than the order of the text
        return located._replace(linked=located.linked._replace(mode=mode, latency=latency))

    def whole(body: Body) -> Body:
        return replace(
            body,
            instructions=tuple(map(one, body.instructions)),
            paths=tuple(
                replace(p, instructions=tuple(map(one, p.instructions))) for p in body.paths
            ),
            inner_loops=tuple(map(whole, body.inner_loops)),
        )

    return replace(region, body=whole(region.body), versions=tuple(map(whole, region.versions)))
