"""The instructions of each region as llvm-mca would list them, from assembly or from a binary."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from llvmplug.arch.printing import Dialect, Printed, Printer, Written, printer_of
from llvmplug.errors import McaError
from llvmplug.machine.decoder import decode_one, outline, sweep
from llvmplug.machine.instruction import Flow, Instruction, Outline

if TYPE_CHECKING:
    from llvmplug.flow.model import Region
    from llvmplug.inputs.assembly.assembled import AssembledText
    from llvmplug.inputs.assembly.pieces import Piece
    from llvmplug.inputs.assembly.statements import TextStatement

_COMMENT = r"/\*.*?(?:\*/|$)|//.*"
_FIXED_OFFSET = r"\{disp32\}|#[-\w]+$"
_NUMBERED_LABEL = r"(?<![\w.$])(\d+)([bf:])(?!\w)"
_ASSIGNED = r"(?i)\.(?:set|equ|equiv)\s+([\w.$]+)\s*,(.*)|([\w.$]+)\s*=(.*)"


class Line(NamedTuple):
    """One instruction, with the bytes and text to show for it."""

    instruction: Instruction | Outline
    encoding: bytes
    text: str
    # For messages: a file and line, or an address.
    place: str
    comment: str = ""


class Listing:
    """One region. Unmarked code has no heading in the report."""

    def __init__(
        self,
        name: str,
        marked: bool,
        spell: Callable[[], Iterable[Line]],
        instructions: Sequence[Instruction | Outline] | None = None,
    ) -> None:
        """`spell` gives the lines. It is put off if the `instructions` are known without it."""
        self.name, self.marked, self._spell = name, marked, spell
        if instructions is None:
            instructions = [line.instruction for line in self.lines]
        self.instructions = instructions

    @functools.cached_property
    def lines(self) -> tuple[Line, ...]:
        """Spelling them takes longer than simulating them, and a summary shows none."""
        return tuple(self._spell())

    def of_only(self, lines: Sequence[Line]) -> "Listing":
        """The same region with fewer lines."""
        return Listing(self.name, self.marked, lambda: lines)


def _with_prefixes(instructions: Iterable[Instruction]) -> Iterator[tuple[Instruction, ...]]:
    """Instructions, each after any prefixes that decode on their own, such as `lock`."""
    group: tuple[Instruction, ...] = ()
    for instruction in instructions:
        group += (instruction,)
        if not instruction.name.endswith("_PREFIX"):
            yield group
            group = ()
    if group:
        yield group


def _as_parsed(architecture: str, printed: Printed, statement: str) -> tuple[Outline, bytes]:
    """A branch is as llvm-mca has it before any label is resolved."""
    if plain := outline(architecture, printed.code):
        return plain, printed.encoding
    branch = decode_one(architecture, printed.code)
    if not re.search(_FIXED_OFFSET, statement):
        from llvmplug.arch.idioms import idioms_of

        branch = decode_one(architecture, idioms_of(architecture).unresolved_branch(branch))
    encoding = printed.encoding.removesuffix(printed.code) + branch.code
    return Outline(architecture, 0, branch.code, branch.name), encoding


def _constants(statements: Sequence["TextStatement"]) -> set[str]:
    """The names that are set to plain numbers."""
    constants: set[str] = set()
    for statement in statements:
        if statement.word[:4] in (".set", ".equ") or "=" in statement.body:
            match = re.fullmatch(_ASSIGNED, statement.body)
            if match and not Written(constants=constants).names_symbol(match[2] or match[4] or ""):
                constants.add(match[1] or match[3])
    return constants


def _numbered_labels(statements: Sequence["TextStatement"]) -> dict[int, dict[str, str]]:
    """By line, LLVM's names for labels such as `2f`. It counts them in order of first mention."""
    names: dict[tuple[str, int], str] = {}
    defined: dict[str, int] = {}
    used: dict[int, dict[str, str]] = {}
    for line, labels, _, body, _, _ in statements:
        for number, way in re.findall(_NUMBERED_LABEL, f"{labels} {body}"):
            count = defined[number] = defined.get(number, 0) + (way == ":")
            name = names.setdefault((number, count + (way == "f")), f".Ltmp{len(names)}")
            used.setdefault(line, {})[number + way] = name
    return used


class _Speller:
    """Lists an assembled text. As in llvm-mca, only what is written as an instruction counts."""

    def __init__(self, program: "AssembledText", text: str, name: str, dialect: Dialect) -> None:
        self._program, self._text, self._name = program, text, name
        self._printer = printer_of(program.architecture, dialect)
        assigns = ".set" in text or ".equ" in text or "=" in text
        self._constants = _constants(program.statements) if assigns else set()
        has_numbered = ":" in text and re.search(r"\n\s*\d+:", "\n" + text)
        self._numbered = _numbered_labels(program.statements) if has_numbered else {}
        # The llvm model ignores addresses, so a statement that comes again is not decoded again.
        self._read_plain = functools.cache(self._read_unnumbered)
        self._outline = functools.cache(functools.partial(outline, program.architecture))

    @functools.cached_property
    def _source(self) -> list[str]:
        return self._text.split("\n")

    def _read(self, code: bytes, written: Written) -> list[tuple[Outline, bytes, str]]:
        return [
            (*_as_parsed(self._program.architecture, printed, written.text), printed.text)
            for printed in self._printer.statement(code, written)
        ]

    def _read_unnumbered(
        self, code: bytes, body: str, intel: bool
    ) -> list[tuple[Outline, bytes, str]]:
        return self._read(code, Written("" if "\\" in body else body, intel, self._constants))

    def lines(self, pieces: Iterable["Piece"]) -> Iterator[Line]:
        program = self._program
        for piece in pieces:
            line, body = piece.statement.line, piece.statement.body
            source, intel = self._source[line - 1], program.is_intel_at(line)
            comment = re.search(_COMMENT, source) if "/" in source else None
            try:
                if labels := self._numbered.get(line):
                    found = self._read(piece.code, Written(body, intel, self._constants, labels))
                else:
                    found = self._read_plain(piece.code, body, intel)
            except ValueError:
                raise McaError(f"{self._name}:{line}: LLVM 22 does not know {body}") from None
            held = program.instruments and program.instruments.get((piece.section, piece.offset))
            for parsed, encoding, shown in found:
                parsed = parsed._replace(mode=held.mode, latency=held.latency) if held else parsed
                place = f"{self._name}:{line}"
                yield Line(parsed, encoding, shown, place, comment[0] if comment else "")

    def _branch(self, code: bytes, body: str) -> Outline | None:
        """`code`, if it is exactly one instruction, which `outline` refused for its target."""
        architecture = self._program.architecture
        rows = sweep(architecture, code)
        if len(rows) == 1 and rows.flows[0] != Flow.INVALID:
            return _as_parsed(architecture, Printed(code, code, 0, ""), body)[0]
        return None

    def instructions(self, pieces: Sequence["Piece"]) -> list[Instruction | Outline]:
        """Those of `lines`. Most statements are one instruction, which needs no spelling."""
        found: list[Instruction | Outline] = []
        instruments, is_plain = self._program.instruments, self._printer.is_plain
        for piece in pieces:
            code, body = piece.code, piece.statement.body
            plain = is_plain(code, body) and (self._outline(code) or self._branch(code, body))
            if plain and not (instruments and (piece.section, piece.offset) in instruments):
                found.append(plain)
            else:
                found += [line.instruction for line in self.lines([piece])]
        return found


def assembly_listings(
    program: "AssembledText", text: str, name: str, dialect: Dialect
) -> list[Listing]:
    """The regions of an assembled text."""
    from llvmplug.inputs.assembly.statements import Kind

    speller, instruction = _Speller(program, text, name, dialect), Kind.INSTRUCTION
    listings = []
    for title, begin, end, pieces in program.excerpts:
        written = [piece for piece in pieces if piece.statement.kind is instruction]
        spell, marked = functools.partial(speller.lines, written), (begin, end) != (None, None)
        listings.append(Listing(title, marked, spell, speller.instructions(written)))
    return listings


def _disassembled(group: Sequence[Instruction], printer: Printer, place: str) -> Line:
    code, last = b"".join(each.code for each in group), group[-1]
    text = "\t\t".join(each.text for each in printer.statement(code, Written()))
    if last.target is not None:
        text = re.sub(r"-?\w+$", hex(last.target), text)
    return Line(last, code, text, place)


def region_listings(
    regions: Iterable["Region"], dialect: Dialect
) -> tuple[list[Listing], list[str]]:
    """The main version of each region that has one, and warnings about the others."""
    listings, warnings = [], []
    for region in regions:
        if region.body is None:
            warnings.append(f"{region.id}: {region.error}")
            continue
        instructions = [each.instruction for each in region.body.instructions]
        printer = printer_of(instructions[0].architecture, dialect)
        lines = [
            _disassembled(group, printer, f"{region.id} at {group[0].address:#x}")
            for group in _with_prefixes(instructions)
        ]
        listings.append(Listing(region.name or region.id, True, lines.copy))
    return listings, warnings
