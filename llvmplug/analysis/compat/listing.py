"""The instructions of each region as llvm-mca would list them, from assembly or from a binary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from llvmplug.errors import McaError
from llvmplug.machine.decoder import DecodeError, decode, decode_one
from llvmplug.machine.instruction import Instruction
from llvmplug.machine.text import instruction_text

if TYPE_CHECKING:
    from llvmplug.analysis.assembly.program import Piece, Program
    from llvmplug.binary.model import Region

_COMMENT = re.compile(r"/\*.*?\*/|//.*")
_FIXED_OFFSET = re.compile(r"\{disp32\}|#\S+$")
_COMMA = re.compile(r"\s*,\s*(?![^(]*\))")
_DECIMAL = re.compile(r"(?<=[$#\t \[-])[1-9]\d*\b(?![*.])")
# How many bits of an AArch64 branch hold its offset, and the lowest of them.
_OFFSET_FIELDS = (("TB", 14, 5), ("CB", 19, 5), ("Bcc", 19, 5), ("BCcc", 19, 5), ("B", 26, 0))


class Line(NamedTuple):
    """One instruction, with the bytes and text to show for it."""

    instruction: Instruction
    encoding: bytes
    text: str
    # For messages: a file and line, or an address.
    place: str
    comment: str = ""


class Listing(NamedTuple):
    """One region. Unmarked code has no heading in the report."""

    name: str
    marked: bool
    lines: tuple[Line, ...]


class Spelling(NamedTuple):
    """How to write instructions."""

    intel: bool = False
    hex_immediates: bool = False

    def tidy(self, text: str) -> str:
        """`text` with a tab after its mnemonic and a space after each comma."""
        text = _COMMA.sub(", ", " ".join(text.split()).replace(" ", "\t", 1))
        return _DECIMAL.sub(lambda n: hex(int(n[0])), text) if self.hex_immediates else text

    def of(self, instruction: Instruction) -> str:
        """The disassembler's text."""
        return self.tidy(instruction_text(instruction, "intel" if self.intel else "att"))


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


def _disassembled(group: Sequence[Instruction], spelling: Spelling, place: str) -> Line:
    code = b"".join(each.code for each in group)
    return Line(group[-1], code, "\t\t".join(map(spelling.of, group)), place)


def _unresolved(branch: Instruction) -> Instruction:
    """A branch as llvm-mca has it before any label is resolved: short, and of offset zero."""
    code = branch.code
    if branch.architecture == "aarch64":
        bits, low = next((b, n) for name, b, n in _OFFSET_FIELDS if branch.name.startswith(name))
        if branch.name.startswith(("CBW", "CBX", "CBB", "CBH")):
            bits = 9
        word = int.from_bytes(code, "little") & ~((1 << bits) - 1 << low)
        code = word.to_bytes(4, "little")
    elif branch.name == "JCC_4":
        code = code[:-6] + bytes((code[-5] - 0x10, 0))
    elif branch.name == "JMP_4":
        code = code[:-5] + b"\xeb\0"
    else:
        size = 1 if len(code) < 5 else 4
        code = code[:-size] + bytes(size)
    return decode_one(branch.architecture, code, branch.address)


def _piece_lines(
    piece: "Piece", architecture: str, as_written: bool, spelling: Spelling, place: str
) -> Iterator[Line]:
    body = piece.statement.body
    try:
        # A prefix that is a statement of its own, as in `rep; movsb`, counts as an instruction.
        first = decode_one(architecture, piece.code, piece.offset)
        tail = piece.code[len(first.code) :]
        rest = decode(architecture, tail, first.end) if tail else ()
        groups = list(_with_prefixes((first, *rest)))
    except DecodeError:
        raise McaError(f"{place}: LLVM 22 does not know the instruction {body}") from None
    for *prefixes, last in groups:
        to_label = last.target is not None and not _FIXED_OFFSET.search(body)
        line = Line(_unresolved(last) if to_label else last, b"", "", place)
        if as_written and len(groups) == 1 and "\\" not in body:
            text = spelling.tidy(body)
        else:
            text = _disassembled((*prefixes, last), spelling, place).text
            if to_label:
                text = (
                    f"{text.split()[0]}\t{body.split()[-1]}" if architecture == "x86_64" else text
                )
        code = b"".join(each.code for each in prefixes) + line.instruction.code
        yield line._replace(encoding=code, text=text)


def assembly_listings(
    program: "Program", text: str, name: str, spelling: Spelling
) -> list[Listing]:
    """The regions of an assembled text. As in llvm-mca, only what is written as an instruction."""
    from llvmplug.analysis.assembly.statements import Kind

    source = text.split("\n")
    as_written = program.ends_intel == spelling.intel
    listings = []
    for excerpt in program.excerpts:
        lines = []
        for piece in excerpt.pieces:
            if piece.statement.kind is Kind.INSTRUCTION:
                place = f"{name}:{piece.statement.line}"
                comment = _COMMENT.search(source[piece.statement.line - 1])
                for line in _piece_lines(piece, program.architecture, as_written, spelling, place):
                    lines.append(line._replace(comment=comment[0]) if comment else line)
        marked = excerpt.begin is not None or excerpt.end is not None
        listings.append(Listing(excerpt.name, marked, tuple(lines)))
    return listings


def region_listings(
    regions: Iterable["Region"], spelling: Spelling
) -> tuple[list[Listing], list[str]]:
    """The main version of each region that has one, and warnings about the others."""
    listings, warnings = [], []
    for region in regions:
        if region.body is None:
            warnings.append(f"{region.id}: {region.error}")
        else:
            groups = _with_prefixes(each.instruction for each in region.body.instructions)
            lines = (
                _disassembled(group, spelling, f"{region.id} at {group[0].address:#x}")
                for group in groups
            )
            listings.append(Listing(region.name or region.id, True, tuple(lines)))
    return listings, warnings
