"""Assembling a user's text, and finding the instructions of each of its regions."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmplug.arch.syntax import syntax_of
from llvmplug.inputs.assembly.instruments import Instruments, read_instruments
from llvmplug.inputs.assembly.pieces import SYNTAX_DIRECTIVES, Piece, label_statements, read_pieces
from llvmplug.inputs.assembly.statements import Kind, TextStatement, read_statements
from llvmplug.markers.comment_regions import comment_regions
from llvmplug.objects.files import parse
from llvmplug.toolchain.assembler import AssemblyError, Subtarget, assemble


class Excerpt(NamedTuple):
    """The code between two LLVM-MCA comments. Either line is None if it has no such comment."""

    name: str
    begin: int | None
    end: int | None
    pieces: tuple[Piece, ...]


class AssembledText(NamedTuple):
    """An assembled text."""

    architecture: str
    elf: bytes
    # A text with no LLVM-MCA comment is one excerpt.
    excerpts: tuple[Excerpt, ...]
    statements: Sequence[TextStatement]
    # Whether the text is in Intel syntax at its start, and after each line that chooses a syntax.
    syntaxes: tuple[tuple[int, bool], ...]
    warnings: tuple[str, ...]
    instruments: dict[tuple[int, int], Instruments]  # by a piece's section and offset

    def is_intel_at(self, line: int) -> bool:
        return self.syntaxes[bisect_right(self.syntaxes, (line, True)) - 1][1]


class Choices(NamedTuple):
    """How to assemble."""

    # Whether the text starts in Intel syntax; None to guess.
    intel: bool | None = None
    subtarget: Subtarget | None = None
    # Leave out a line that is refused, with a warning.
    skip_errors: bool = False
    # Where an instruction has two encodings, take LLVM's, at the cost of its slower assembler.
    llvm_encodings: bool = False
    # Whether comments may set latencies and modes.
    obeys_comments: bool = True


_DEFAULTS = Choices()


def assemble_program(
    text: str, name: str, architecture: str, choices: Choices = _DEFAULTS
) -> AssembledText:
    """Assemble `text`, which messages call `name`."""
    statements = read_statements(text, architecture)
    warnings = []
    while True:
        try:
            statements, intel, elf = _assemble(statements, text, name, architecture, choices)
            break
        except AssemblyError as error:
            refused = {each.line: each.message for each in reversed(error.diagnostics)}
            kept = [each for each in statements if each.line not in refused]
            if not choices.skip_errors or len(kept) == len(statements):
                raise AssemblyError(name, text, error.diagnostics) from None
            warnings += [f"{name}:{n}: skipped: {why}" for n, why in reversed(refused.items())]
            statements = kept
    switches = (each for each in statements if each.word in SYNTAX_DIRECTIVES)
    syntaxes = ((0, intel), *((each.line, each.word == ".intel_syntax") for each in switches))
    pieces = read_pieces(parse(elf, name), statements, name)
    instruments = read_instruments(text, name, architecture, pieces, choices.obeys_comments)
    excerpts = _excerpts(text, name, pieces)
    return AssembledText(
        architecture, elf, excerpts, statements, syntaxes, tuple(warnings), instruments
    )


def _assemble(
    statements: list[TextStatement],
    text: str,
    name: str,
    architecture: str,
    choices: Choices,
) -> tuple[list[TextStatement], bool, bytes]:
    syntax = syntax_of(architecture)

    def attempt(chosen: list[TextStatement]) -> tuple[list[TextStatement], bool, bytes]:
        intel = bool(syntax.intel_signs) and (
            syntax.is_intel("\n".join(_opening(chosen))) if choices.intel is None else choices.intel
        )
        rewritten = label_statements(chosen, name)
        elf = assemble(
            rewritten,
            architecture,
            name=name,
            intel=intel,
            subtarget=choices.subtarget,
            gnu_first=not choices.llvm_encodings,
        )
        return chosen, intel, elf

    try:
        return attempt(statements)
    except AssemblyError as error:
        # In text copied from NASM, MSVC or Apple's tools, a semicolon starts a comment.
        lines = text.split("\n")
        if not any(";" in "".join(lines[(d.line or 1) - 1 :][:1]) for d in error.diagnostics[:10]):
            raise
        try:
            return attempt(read_statements(text, architecture, semicolon_comments=True))
        except AssemblyError as other:
            raise min(error, other, key=lambda each: len(each.diagnostics)) from None


def _opening(statements: Sequence[TextStatement]) -> Iterator[str]:
    """The instructions before any directive that chooses a syntax."""
    instruction = Kind.INSTRUCTION
    for statement in statements:
        if statement.word in SYNTAX_DIRECTIVES:
            return
        if statement.kind is instruction:
            yield statement.body


def _excerpts(text: str, name: str, pieces: tuple[Piece, ...]) -> tuple[Excerpt, ...]:
    commented = re.sub(r";(?=[ \t]*LLVM-MCA-)", "//", text) if ";" in text else text
    regions = comment_regions(commented, name)
    if not regions:
        return (Excerpt("", None, None, pieces),)
    lines = [piece.line for piece in pieces]
    in_macros = [piece for piece in pieces if piece.statement.in_macro]
    excerpts = []
    for region in regions:
        end = region.end or sys.maxsize
        inside = pieces[bisect_right(lines, region.begin) : bisect_right(lines, end)]
        inside = inside or tuple(p for p in in_macros if region.begin < p.statement.line <= end)
        excerpts.append(Excerpt(region.name, region.begin or None, region.end, inside))
    return tuple(excerpts)
