"""Where the statements of GNU-style assembly start and end.

A statement ends at a newline or a semicolon, unless that is inside a string or a comment, and a
label is a statement of its own. Both readers of assembly scan with this one pattern: the one that
edits a compiler's output, and the one that takes a user's text as input.
"""

import functools
import re

from llvmplug.arch.syntax import Syntax
from llvmplug.quoting import NOT_ASCII, QUOTED

_BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
# Beyond a symbol's usual letters: those of MSVC's names, and of a label that a macro makes.
_LABEL = rf"(?:(?:[\w.$@?\\()]++|{NOT_ASCII})++|{QUOTED})"
_STRING_OR_BLOCK_COMMENT = rf"({QUOTED})|{_BLOCK_COMMENT}"


@functools.cache
def statement_pattern(syntax: Syntax, semicolon_comments: bool = False) -> re.Pattern[str]:
    """Matches at any position, and takes one statement with whatever ends it.

    Its groups are a label; or else code, which may hold block comments, and a line comment's text.
    `semicolon_comments` is for assemblers in which a semicolon starts a comment.
    """
    plain = r"""[^"'/;\n#]++""" if syntax.hash_starts_comment else r"""[^"'/;\n]++"""
    code = rf"""(?!#)(?:{plain}|{QUOTED}|'\\?[^\n]'|{_BLOCK_COMMENT}|'|/(?!/))*+"""
    opener = "#|//|;" if semicolon_comments else r"#|//|;(?=[ \t]*LLVM-MCA-)"
    label = rf"({_LABEL})[ \t]*:(?![:\[])(?:[ \t\r]*\n)?"
    return re.compile(rf"[ \t]*+(?:{label}|({code}|)(?:(?:{opener})([^\n]*))?[;\n]?)")


def block_comments(code: str) -> list[re.Match[str]]:
    """The `/* */` comments in a statement's code."""
    return [match for match in re.finditer(_STRING_OR_BLOCK_COMMENT, code) if not match[1]]


def without_block_comments(code: str) -> str:
    """`code` with a space for each of those comments. Their line breaks stay."""
    return re.sub(_STRING_OR_BLOCK_COMMENT, lambda m: m[1] or " " + "\n" * m[0].count("\n"), code)
