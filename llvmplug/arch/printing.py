"""Writing instructions in LLVM's canonical spelling, as llvm-mca lists them.

LLVM prints what it parsed, and we print what the assembler made of it, from templates (see
machine/templates.py). Machine code has lost a few things on the way: the names of symbols, and
whether 255 was written as -1. So a printer is also given the statement as it was written, and takes
those from it. Each architecture has a `printing` module that defines `PRINTER`, a subclass.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NamedTuple

from llvmplug.arch import load
from llvmplug.machine.templates import Operands, Templates, templates_of

_LITERAL = r"(?i)(?<![\w.$@])\d\w*"
_NAME = r"""(?<![\w.$@])(?:[^\W\d]|[.$?"])[\w.$]*|\b\d+[bf]\b"""


class Dialect(NamedTuple):
    """How to write instructions."""

    # As for -output-asm-variant: 1 is Intel's syntax on x86, and Apple's on Arm.
    variant: int = 0
    hex_immediates: bool = False
    # The CPU's. LLVM gives some instructions their names only on a CPU that has them.
    features: frozenset[str] = frozenset()


class Written(NamedTuple):
    """A statement of the input. Code from a binary has an empty one."""

    text: str = ""
    variant: int = 0
    # The names that the text has set to numbers, which LLVM prints as those.
    constants: Collection[str] = ()
    # What LLVM calls each numbered label that the statement may refer to, such as `2f`.
    numbered_labels: Mapping[str, str] = {}

    def names_symbol(self, expression: str) -> bool:
        """Whether LLVM keeps `expression` as it is, and does not work out its value."""
        names = re.findall(_NAME, re.sub(r"'\\?.'", "0", expression))
        return any(name not in self.constants for name in names)


class Printed(NamedTuple):
    """One instruction as LLVM would have parsed it."""

    encoding: bytes
    # What to simulate, which leaves out the prefixes that LLVM's models do not see.
    code: bytes
    opcode: int
    text: str


def integer(literal: str) -> int | None:
    """The value of a number as llvm-mca reads one, or None for any other text."""
    digits = literal.strip().lower().removeprefix("-")
    if re.fullmatch(r"0x[\da-f]+|\d[\da-f]*h", digits):
        value = int(digits.removesuffix("h"), 16)
    elif re.fullmatch(r"0b[01]+|[01]+b", digits):
        value = int(digits.removesuffix("b"), 2)
    elif re.fullmatch(r"0[0-7]*|[1-9]\d{0,30}", digits):
        value = int(digits, 8 if digits[0] == "0" else 10)
    else:
        return None
    return -value if "-" in literal else value


def expression_text(expression: str, written: Written) -> str:
    """An expression that names a symbol, as LLVM writes it: in decimal, and with no spaces."""

    def decimal(match: re.Match[str]) -> str:
        value = integer(match[0])
        return written.numbered_labels.get(match[0], match[0]) if value is None else str(value)

    if '"' in expression:
        return expression.strip()
    text = re.sub(_LITERAL, decimal, "".join(expression.split()))
    return text[1:-1] if re.fullmatch(r"\([^()]*\)", text) else text


class Printer:
    """Prints one architecture's instructions. As it stands, it knows nothing of symbols."""

    def __init__(self, architecture: str, dialect: Dialect) -> None:
        self.architecture = architecture
        self.dialect = dialect

    @cached_property
    def templates(self) -> Templates:
        number: Callable[[int], str] = hex if self.dialect.hex_immediates else str
        return templates_of(self.architecture, self.dialect.variant, number)

    def is_plain(self, code: bytes, text: str) -> bool:
        """Whether `statement` surely leaves the code that this text became as it is."""
        return True

    def statement(self, code: bytes, written: Written) -> list[Printed]:
        """The instructions that one statement became. Raises ValueError if they are unknown."""
        printed = []
        while code:
            opcode, length, operands = self.templates.decode(code)
            first, code = code[:length], code[length:]
            text = self.text(first, opcode, operands, written)
            printed.append(Printed(first, first, opcode, text))
        return printed

    def text(self, code: bytes, opcode: int, operands: Operands, written: Written) -> str:
        """The text of one instruction."""
        return self.templates.text(opcode, operands)


def printer_of(architecture: str, dialect: Dialect) -> Printer:
    """The printer of `architecture`."""
    printer: Printer = load(architecture, "printing").PRINTER(architecture, dialect)
    return printer
