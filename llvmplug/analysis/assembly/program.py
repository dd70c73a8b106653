"""Assembling a user's text, and learning which bytes each of its instructions became.

Each instruction is wrapped in labels and followed by a row in a side section, so the rows come in
the order of assembly through macros, repeats and conditionals. Every line keeps its number.
"""

import re
import struct
import sys
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmplug.analysis.assembly.dialects import DIALECTS, looks_like_intel
from llvmplug.analysis.assembly.statements import Kind, Statement, read_statements
from llvmplug.binary.elf import ElfFile
from llvmplug.codegen.comments import comment_regions
from llvmplug.errors import LimitError, McaError
from llvmplug.toolchain.assembler import AssemblyError, Subtarget, assemble

MAX_STATEMENTS = 5_000_000

_ROWS = ".mca_statements"
_ROW = struct.Struct("<8xII")  # the address, which a relocation gives; size; statement
_RELOCATION = struct.Struct("<8x4xIq")  # symbol; addend
_LOCAL_LABEL = re.compile(r"(?<![\w.])\.L[\w.$]*")
_MASM_HEX = re.compile(r"(?<![\w.$])(\d[0-9a-f]*)h\b", re.IGNORECASE)
_SYNTAX_DIRECTIVES = (".intel_syntax", ".att_syntax")


class Piece(NamedTuple):
    """The bytes that one statement became."""

    statement: Statement
    # The statement's line; in a macro, that of the outermost call.
    line: int
    # The file and line that `.loc` gives it, else its own.
    source: tuple[str, int]
    section: int
    offset: int
    code: bytes


class Excerpt(NamedTuple):
    """The code between two LLVM-MCA comments. Either line is None if it has no such comment."""

    name: str
    begin: int | None
    end: int | None
    pieces: tuple[Piece, ...]


class Program(NamedTuple):
    """An assembled text."""

    architecture: str
    elf: bytes
    # A text with no LLVM-MCA comment is one excerpt.
    excerpts: tuple[Excerpt, ...]
    ends_intel: bool
    warnings: tuple[str, ...]


class Choices(NamedTuple):
    """How to assemble."""

    # Whether the text starts in Intel syntax; None to guess.
    intel: bool | None = None
    subtarget: Subtarget | None = None
    # Leave out a line that is refused, with a warning.
    skip_errors: bool = False
    # Where an instruction has two encodings, take LLVM's, at the cost of its slower assembler.
    llvm_encodings: bool = False


_DEFAULTS = Choices()


def assemble_program(
    text: str, name: str, architecture: str, choices: Choices = _DEFAULTS
) -> Program:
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
    if "LLVM-MCA-LATENCY" in text:
        warnings.append(f"{name}: LLVM-MCA-LATENCY comments are ignored")
    switches = [each.word for each in statements if each.word in _SYNTAX_DIRECTIVES]
    ends_intel = switches[-1] == ".intel_syntax" if switches else intel
    excerpts = _excerpts(text, name, tuple(_pieces(ElfFile(elf, name), statements, name)))
    return Program(architecture, elf, excerpts, ends_intel, tuple(warnings))


def _assemble(
    statements: list[Statement],
    text: str,
    name: str,
    architecture: str,
    choices: Choices,
) -> tuple[list[Statement], bool, bytes]:
    def attempt(chosen: list[Statement]) -> tuple[list[Statement], bool, bytes]:
        intel = DIALECTS[architecture].has_intel_syntax and (
            looks_like_intel(_opening(chosen)) if choices.intel is None else choices.intel
        )
        rewritten = _rewrite(chosen, intel, name)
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


def _opening(statements: Sequence[Statement]) -> Iterator[str]:
    """The instructions before any directive that chooses a syntax."""
    for statement in statements:
        if statement.word in _SYNTAX_DIRECTIVES:
            return
        if statement.kind is Kind.INSTRUCTION:
            yield statement.body


def _rewrite(statements: Sequence[Statement], intel: bool, name: str) -> str:
    _check_size(statements, name)
    parts: list[list[str]] = [[] for _ in range(statements[-1].line if statements else 0)]
    defined: set[str] = set()
    used: set[str] = set()
    for index, (line, labels, word, body, kind, _) in enumerate(statements):
        if word in _SYNTAX_DIRECTIVES:
            intel = word == ".intel_syntax"
            body = ".intel_syntax noprefix" if intel else body
        if word.startswith((".code16", ".code32")):
            raise McaError(f"{name}:{line}: only 64-bit code is supported, not {word}")
        if kind is Kind.IGNORED:
            body = ""
        if ".L" in labels:
            defined.update(_LOCAL_LABEL.findall(labels))
        if ".L" in body:
            used.update(_LOCAL_LABEL.findall(body))
        if intel and kind is Kind.INSTRUCTION:
            body = _MASM_HEX.sub(r"0x\1", body)
        row = f".pushsection {_ROWS};.quad 98761b;.long 98762b-98761b,{index};.popsection"
        if kind in (Kind.INSTRUCTION, Kind.ENCODED):
            body = f"98761:{body};98762:{row}"
        elif kind is Kind.MACRO_CALL:
            body = f"98761:98762:{row};{body}"
        parts[line - 1].append(f"{labels} {body}")
    lines = list(map(";".join, parts))
    # An assembler leaves other names to the linker, but wants local labels defined.
    if undefined := sorted(used - defined):
        lines.append('.section .mca_undefined,"aw",@nobits')
        lines += [f".ifndef {label}\n{label}: .skip 4096\n.endif" for label in undefined]
    return "\n".join(lines)


def _check_size(statements: Sequence[Statement], name: str) -> None:
    """Refuse a repeat that would keep the assembler busy for minutes."""
    repeats, total = [1], 0
    for statement in statements:
        if statement.word in (".rept", ".rep", ".irp", ".irpc"):
            count = re.fullmatch(r"\.rept?\s+([1-9]\d{0,30})", statement.body, re.IGNORECASE)
            repeats.append(repeats[-1] * (int(count[1]) if count else 1))
        elif statement.word == ".endr" and len(repeats) > 1:
            repeats.pop()
        elif statement.kind is not Kind.IGNORED:
            total += repeats[-1]
    if total > MAX_STATEMENTS:
        raise LimitError(f"{name} has more statements than the limit of {MAX_STATEMENTS:,}")


def _sources(statements: Sequence[Statement]) -> Iterator[tuple[str, int] | None]:
    """What `.loc` says of each statement."""
    files: dict[str, str] = {}
    current = None
    for statement in statements:
        if statement.word == ".file" and (
            match := re.match(r'\.file\s+(\d+)\s+(?:"([^"]*)"\s+)?"([^"]*)"', statement.body)
        ):
            folder = f"{match[2]}/" if match[2] and not match[3].startswith("/") else ""
            files[match[1]] = folder + match[3]
        elif statement.word == ".loc":
            match = re.match(r"\.loc\s+(\d+)\s+([1-9]\d{0,9})", statement.body)
            current = (files[match[1]], int(match[2])) if match and match[1] in files else None
        yield current


def _pieces(elf: ElfFile, statements: Sequence[Statement], name: str) -> Iterator[Piece]:
    rows, relocations = elf.section(_ROWS), elf.section(f".rela{_ROWS}")
    if rows is None or relocations is None:
        return
    symbols = elf.symbols()
    sources = list(_sources(statements))
    contents: dict[int, bytes] = {}
    call_line = 0
    for (size, index), (number, addend) in zip(
        _ROW.iter_unpack(elf.contents(rows)),
        _RELOCATION.iter_unpack(elf.contents(relocations)),
        strict=True,
    ):
        statement, symbol = statements[index], symbols[number]
        if not statement.in_macro:
            call_line = statement.line
        if symbol.section not in contents:
            contents[symbol.section] = bytes(elf.contents(elf.sections[symbol.section]))
        offset = symbol.value + addend
        if code := contents[symbol.section][offset : offset + size]:
            source = sources[index] or (name, statement.line)
            yield Piece(statement, call_line, source, symbol.section, offset, code)


def _excerpts(text: str, name: str, pieces: tuple[Piece, ...]) -> tuple[Excerpt, ...]:
    regions = comment_regions(re.sub(r";(?=[ \t]*LLVM-MCA-)", "//", text), name)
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
