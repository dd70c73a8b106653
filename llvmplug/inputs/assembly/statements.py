"""Splitting assembly into statements, and telling which of them are instructions."""

import functools
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from llvmplug.arch.statements import statement_pattern, without_block_comments
from llvmplug.arch.syntax import syntax_of

_ASSIGNMENT = r"[\w.$]+\s*="
_DATA = {".byte", ".short", ".value", ".hword", ".word", ".long", ".int", ".2byte", ".4byte"}
_SECTION_CHANGES = {".text", ".data", ".bss", ".section", ".previous"}
_SECTION_CHANGES |= {".pushsection", ".popsection"}
# These change no code, and fail in an excerpt that lacks their other half.
_DESCRIPTIVE = (".cfi_", ".loc_", ".seh_", ".cv_", ".addrsig", ".ident", ".build_version")


class Kind(Enum):
    """What a statement is to us."""

    INSTRUCTION = auto()
    ENCODED = auto()  # an instruction written as numbers
    MACRO_CALL = auto()
    DIRECTIVE = auto()
    IGNORED = auto()  # debug and unwind information, which is kept from the assembler


class TextStatement(NamedTuple):
    """`labels` is the text before `body`, and either may be empty. `word` is in lower case."""

    line: int
    labels: str
    word: str
    body: str
    kind: Kind
    in_macro: bool


def _split(text: str, pattern: re.Pattern[str], line: int = 1) -> Iterator[tuple[int, str, str]]:
    """The line, labels and body of each statement."""
    labels = ""
    for match in pattern.finditer(text):
        whole, label, code = match.group(0, 1, 2)
        if label:
            labels += f"{label}:"
            if whole[-1] != "\n":
                continue
        elif "/*" in code and (plain := without_block_comments(code)) != code:
            yield from _split(labels + plain, pattern, line)
            labels = code = ""
        if (body := code.strip() if code else "") or labels:
            yield line, labels, body
        labels = ""
        line += whole.count("\n")


def read_statements(
    text: str, architecture: str, semicolon_comments: bool = False
) -> list[TextStatement]:
    """The statements of `text` in order, without comments."""
    statements = []
    macros: set[str] = set()
    depth = 0
    in_debug_section = False
    instruction = Kind.INSTRUCTION  # looking up a member is slow
    pattern = statement_pattern(syntax_of(architecture), semicolon_comments)
    for line, labels, body in _split(text, pattern):
        word = body.split(None, 1)[0].lower() if body else ""
        if word in macros:
            kind = Kind.MACRO_CALL
        elif word and word[0] != ".":
            kind = Kind.DIRECTIVE if "=" in body and re.match(_ASSIGNMENT, body) else instruction
        else:
            kind = _directive_kind(word)
        if word[:1] == ".":
            if word == ".end":
                break
            if word in _SECTION_CHANGES:
                in_debug_section = bool(re.match(r'\.section\s+"?\.z?debug', body))
            if word == ".macro":
                macros.update(re.split(r"[\s,]+", body.lower())[1:2])
            depth += (word == ".macro") - (word in (".endm", ".endmacro"))
        if in_debug_section:
            labels, kind = "", Kind.IGNORED
        statements.append(TextStatement(line, labels, word, body, kind, depth > 0))
    if not _DATA.isdisjoint([statement.word for statement in statements]):
        _find_encoded(statements)
    return statements


@functools.lru_cache(maxsize=256)
def _directive_kind(word: str) -> Kind:
    if word in (".loc", ".file") or word.startswith(_DESCRIPTIVE):
        return Kind.IGNORED
    return Kind.ENCODED if word in (".inst", ".insn", ".dc.b") else Kind.DIRECTIVE


def _find_encoded(statements: list[TextStatement]) -> None:
    """Data is code if control runs into it or out of it with no label between. A table has one."""
    visible = [index for index, each in enumerate(statements) if each.kind is not Kind.IGNORED]
    for order in (1, -1):
        touching = False
        for index in visible[::order]:
            statement = statements[index]
            if statement.word in _DATA and touching and not (order == 1 and statement.labels):
                statements[index] = statement = statement._replace(kind=Kind.ENCODED)
            touching = statement.kind in (Kind.INSTRUCTION, Kind.ENCODED)
            touching = touching and not (order == -1 and statement.labels)
