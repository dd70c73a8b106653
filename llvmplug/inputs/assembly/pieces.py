"""Learning from an assembler which bytes each instruction of a text became.

Each instruction gets a label, and each run of them is followed by rows in a side section: the run's
address, then each one's size and number. So the rows come in the order of assembly through macros,
repeats and conditionals. Every line keeps its number.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from llvmplug.errors import LimitError, McaError
from llvmplug.inputs.assembly.statements import Kind, TextStatement
from llvmplug.objects.image import Image
from llvmplug.objects.model import ObjectFile

MAX_STATEMENTS = 5_000_000
SYNTAX_DIRECTIVES = (".intel_syntax", ".att_syntax")

_ROWS = ".mca_statements"
_ROW = struct.Struct("<II")
_LOCAL_LABEL = r"\.L(?<![\w.]..)[\w.$]*"  # starting with its literal makes the search far faster
# Microsoft's 0FFh and 101b, which llvm-mca takes in either syntax. A lone 0b or 1b may be a label.
_SUFFIXED = r"(?i)(?<![\w.])(?<![\w.]\$)(?:(\d[\da-f]*)h|((?<=\$)[01]+|[01]{2,})b)\b"
_MAY_BE_SUFFIXED = r"[0-9](?<![\w.].)[0-9a-fA-F]*[hHbB]\b"  # quicker to search for
_REPEATS = (".rept", ".rep", ".irp", ".irpc")
# Looking up a member is slow.
_INSTRUCTION, _ENCODED, _IGNORED = Kind.INSTRUCTION, Kind.ENCODED, Kind.IGNORED


class Piece(NamedTuple):
    """The bytes that one statement became."""

    statement: TextStatement
    # The statement's line; in a macro, that of the outermost call.
    line: int
    # The file and line that `.loc` gives it, else its own.
    source: tuple[str, int]
    section: int
    offset: int
    code: bytes


def _rows(start: str, rows: str) -> str:
    return f".pushsection {_ROWS};.quad {start};.long {rows};.popsection"


def _end_run(run: list[int]) -> str:
    """What follows the statements numbered in `run`, which it empties."""
    ends = [*run[1:], f"{run[-1]}e"]
    rows = [f".Lmca{end}-.Lmca{index},{index}" for index, end in zip(run, ends, strict=True)]
    text = f";.Lmca{ends[-1]}:" + _rows(f".Lmca{run[0]}", ",".join(rows))
    run.clear()
    return text


def _placeholders(statements: Sequence[TextStatement]) -> list[str]:
    """An assembler leaves other names to the linker, but wants local labels defined."""
    text = "\n".join([each.body for each in statements if each.kind is not _IGNORED])
    if ".L" not in text:
        return []
    defined = re.findall(_LOCAL_LABEL, "".join([each.labels for each in statements]))
    undefined = set(re.findall(_LOCAL_LABEL, text)).difference(defined)
    lines = [f".ifndef {label}\n{label}: .skip 4096\n.endif" for label in sorted(undefined)]
    return ['.section .mca_undefined,"aw",@nobits', *lines] if lines else []


def label_statements(statements: Sequence[TextStatement], name: str) -> str:
    """The text to assemble for `read_pieces`."""
    _check_size(statements, name)
    lines = [""] * (statements[-1].line if statements else 0)
    run: list[int] = []
    repeats = 0
    has_suffixes = bool(re.search(_MAY_BE_SUFFIXED, "\n".join([each.body for each in statements])))
    numbered = {*re.findall(r"\b\d+", "".join([each.labels for each in statements]))}

    def with_prefix(match: re.Match[str]) -> str:
        return (
            f"0x{match[1]}" if match[1] else match[0] if match[2] in numbered else f"0b{match[2]}"
        )

    for index, (line, labels, word, body, kind, in_macro) in enumerate(statements):
        if has_suffixes and kind is _INSTRUCTION:
            body = re.sub(_SUFFIXED, with_prefix, body)
        is_code = kind is _INSTRUCTION or kind is _ENCODED
        if is_code and not (in_macro or repeats):
            run.append(index)
            body = f".Lmca{index}:{body}"
        elif is_code:  # Only a numbered label may come twice, and those are slow to assemble.
            body = f"98761:{body};98762:" + _rows("98761b", f"98762b-98761b,{index}")
        elif kind is _IGNORED:
            body = ""
        elif body:
            if run:
                lines[statements[run[-1]].line - 1] += _end_run(run)
            if word.startswith((".code16", ".code32")):
                raise McaError(f"{name}:{line}: only 64-bit code is supported, not {word}")
            if word in SYNTAX_DIRECTIVES:
                body = ".intel_syntax noprefix" if word == ".intel_syntax" else body
            if kind is Kind.MACRO_CALL:
                body = "98761:" + _rows("98761b", f"0,{index}") + f";{body}"
            repeats = max(repeats + (word in _REPEATS) - (word == ".endr"), 0)
        lines[line - 1] += f";{labels} {body}" if lines[line - 1] else f"{labels} {body}"
    if run:
        lines[statements[run[-1]].line - 1] += _end_run(run)
    return "\n".join(lines + _placeholders(statements))


def _words(statements: Sequence[TextStatement]) -> set[str]:
    return {statement.word for statement in statements}


def _check_size(statements: Sequence[TextStatement], name: str) -> None:
    """Refuse a repeat that would keep the assembler busy for minutes."""
    if len(statements) <= MAX_STATEMENTS and _words(statements).isdisjoint(_REPEATS):
        return
    repeats, total = [1], 0
    for statement in statements:
        if statement.word in _REPEATS:
            count = re.fullmatch(r"\.rept?\s+([1-9]\d{0,30})", statement.body, re.IGNORECASE)
            repeats.append(repeats[-1] * (int(count[1]) if count else 1))
        elif statement.word == ".endr" and len(repeats) > 1:
            repeats.pop()
        elif statement.kind is not _IGNORED:
            total += repeats[-1]
    if total > MAX_STATEMENTS:
        raise LimitError(f"{name} has more statements than the limit of {MAX_STATEMENTS:,}")


def _sources(statements: Sequence[TextStatement]) -> Iterator[tuple[str, int] | None]:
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


def read_pieces(
    file: ObjectFile, statements: Sequence[TextStatement], name: str
) -> tuple[Piece, ...]:
    """The pieces of the object that `label_statements` led to."""
    rows = file.section(_ROWS)
    if rows is None:
        return ()
    symbols = file.symbols()
    whole = (f for f in file.fixups(rows) if not f.type or f.type.size == _ROW.size)
    # Where a linker may shorten code, the assembler leaves even the sizes to fixups.
    table = Image(file).linked(rows) if file.fixups(rows).share_places else file.contents(rows)
    starts = {f.offset // _ROW.size: (symbols[f.symbol], f.addend) for f in whole}
    sources = list(_sources(statements)) if ".loc" in _words(statements) else None
    contents: dict[int, bytes] = {}
    pieces = []
    call_line = section = offset = 0
    for number, (size, index) in enumerate(_ROW.iter_unpack(table)):
        if number in starts:
            symbol, addend = starts[number]
            section, offset = symbol.section, symbol.value + addend
            if section not in contents:
                contents[section] = bytes(file.contents(file.sections[section]))
            continue
        statement = statements[index]
        if not statement.in_macro:
            call_line = statement.line
        if code := contents[section][offset : offset + size]:
            source = (sources and sources[index]) or (name, statement.line)
            pieces.append(Piece(statement, call_line, source, section, offset, code))
        offset += size
    return tuple(pieces)
