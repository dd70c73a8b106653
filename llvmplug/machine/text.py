"""An instruction as assembly text: capstone's, or where it has none, from our own templates."""

import re
from functools import cache
from typing import TYPE_CHECKING

from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.instruction import Instruction
from llvmplug.machine.templates import templates_of

if TYPE_CHECKING:
    from llvmplug.machine.capstone_library import Capstone

SYNTAXES = ("att", "intel")
# Capstone writes (%rdi, %rax, 4), which no other tool does.
SPACE_IN_ADDRESS = re.compile(r"(?<=,) (?=[^(]*\))")


@cache
def _capstone(architecture: str, syntax: str) -> "Capstone":
    from llvmplug.machine.capstone_library import Capstone

    facts = ARCHITECTURES[architecture]
    assert facts.capstone_architecture is not None
    att = syntax == "att" and facts.has_two_syntaxes
    return Capstone(facts.capstone_architecture, facts.capstone_mode, att)


def _number(value: int) -> str:
    return str(value) if -10 < value < 10 else hex(value)


def text_from_tables(instruction: Instruction, syntax: str = "att") -> str:
    """The text that we give where capstone has none. It is LLVM's, in capstone's manner."""
    has_two = ARCHITECTURES[instruction.architecture].has_two_syntaxes
    templates = templates_of(instruction.architecture, SYNTAXES.index(syntax) * has_two, _number)
    opcode, _, operands = templates.decode(instruction.code)
    text = " ".join(templates.text(opcode, operands).split())
    if instruction.target is not None:
        return re.sub(r"-?\w+$", hex(instruction.target), text)
    return re.sub(r"(\d)\*(\w+)", r"\2*\1", text)


def _has_wrong_displacement(instruction: Instruction, text: str) -> bool:
    """Capstone scales the short displacement of some EVEX instructions by the wrong size."""
    if instruction.code[0] != ARCHITECTURES[instruction.architecture].misprinted_prefix:
        return False
    offsets = [a.address.offset for a in instruction.accesses if not a.pc_relative]
    return any(not re.search(rf"\b{_number(abs(n))}[](]", text) for n in offsets if n)


def instruction_text(instruction: Instruction, syntax: str = "att") -> str:
    """The mnemonic, a space and the operands. `syntax`, "att" or "intel", matters only on x86."""
    if ARCHITECTURES[instruction.architecture].capstone_architecture is None:
        return text_from_tables(instruction, syntax)
    found = _capstone(instruction.architecture, syntax).text(instruction.code, instruction.address)
    if found is None or (instruction.accesses and _has_wrong_displacement(instruction, found[1])):
        return text_from_tables(instruction, syntax)
    mnemonic, operands = found
    if "(" in operands:
        operands = SPACE_IN_ADDRESS.sub("", operands)
    return f"{mnemonic} {operands}".rstrip()
