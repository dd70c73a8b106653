"""From bytes to instructions, through the C decoder."""

import sys
from functools import cache
from typing import NamedTuple

from llvmplug.errors import LimitError, McaError
from llvmplug.machine import _core
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.instruction import Access, Flow, Instruction, Linear, Outline, Update
from llvmplug.machine.instruction_set import (
    decoder_handle,
    opcode_details,
    opcode_names,
    register_names,
)

__all__ = [
    "Access",
    "DecodeError",
    "Flow",
    "Instruction",
    "Linear",
    "Sweep",
    "Update",
    "decode",
    "decode_one",
    "decoder_handle",
    "has_no_exit",
    "opcode_names",
    "outline",
    "register_names",
    "sweep",
]

Code = bytes | bytearray | memoryview

MAX_SWEEP_BYTES = 2**32 - 1
_DIRECT = (Flow.JUMP, Flow.BRANCH, Flow.CALL)


class DecodeError(McaError):
    """Bytes that are no instruction, or only the start of one."""

    def __init__(self, message: str, offset: int = 0, address: int = 0) -> None:
        super().__init__(message)
        self.offset = offset
        self.address = address


class Sweep:
    """Columns with a row for each instruction, and for each place that holds none."""

    def __init__(self, offsets: bytes, lengths: bytes, flows: bytes, targets: bytes) -> None:
        self.offsets = memoryview(offsets).cast("I")  # from the start of the code
        self.lengths = lengths
        self.flows = flows  # of Flow
        self.targets = memoryview(targets).cast("Q")  # absolute; 0 unless the flow is direct

    def __len__(self) -> int:
        return len(self.flows)


class _Opcode(NamedTuple):
    name: str
    definitions: int  # how many leading operands it writes
    vector_bits: int
    element_bits: int
    implicit_reads: tuple[str, ...]
    implicit_writes: tuple[str, ...]


class _Opcodes(dict[int, _Opcode]):
    """By number, each read when first met. Names are interned, so that C can compare them."""

    def __init__(self, architecture: str) -> None:
        table = opcode_details(architecture)
        self._names = opcode_names(architecture)
        self._detail_of = table.array("detail_of").cast("H")
        self._details = table.strings("details")
        self.wholes = tuple(
            [tuple(map(sys.intern, line.split())) for line in table.strings("register_wholes")]
        )

    def __missing__(self, number: int) -> _Opcode:
        sizes, *implicit = self._details[self._detail_of[number]].split(";")
        definitions, vector_bits, element_bits = map(int, sizes.split())
        reads, writes = (
            tuple(whole for register in group.split() for whole in self.wholes[int(register)])
            for group in implicit
        )
        name = self._names[number]
        opcode = self[number] = _Opcode(name, definitions, vector_bits, element_bits, reads, writes)
        return opcode


@cache
def _vocabulary(architecture: str) -> tuple[object, ...]:
    """What runtime/python/instructions.c needs to give the decoder's numbers their names."""
    opcodes = _Opcodes(architecture)
    names = register_names(architecture), opcodes.wholes, opcodes, tuple(Flow)
    return decoder_handle(architecture), architecture, *names, Instruction, Access, Update, Linear


def _error(architecture: str, code: Code, offset: int, address: int) -> DecodeError:
    facts = ARCHITECTURES[architecture]
    rest = bytes(code[offset : offset + facts.longest_instruction])
    completed = rest.ljust(facts.longest_instruction, b"\0")
    if len(rest) < facts.alignment or _core.decode_at(decoder_handle(architecture), completed, 0):
        message = f"the code ends inside the instruction at {address:#x} ({rest.hex(' ')})"
    else:
        message = f"the bytes at {address:#x} are no {facts.title} instruction ({rest.hex(' ')})"
    return DecodeError(message, offset, address)


def decode_one(architecture: str, code: Code, address: int = 0) -> Instruction:
    """The instruction that `code` starts with, or its lone prefix. Raises DecodeError."""
    found: list[Instruction]
    found, _ = _core.decode_instructions(_vocabulary(architecture), code, address, True)
    if not found:
        raise _error(architecture, code, 0, address)
    return found[0]


def outline(architecture: str, code: bytes) -> Outline | None:
    """`code`, if it is exactly one instruction that has no target, or one prefix."""
    row = _core.decode_at(decoder_handle(architecture), code, 0, True)
    if row is None or row[1] != len(code) or row[4] in _DIRECT:
        return None
    return Outline(architecture, 0, code, opcode_names(architecture)[row[0]])


def decode(architecture: str, code: Code, address: int = 0) -> tuple[Instruction, ...]:
    """Every instruction of `code`, which starts at `address`. Raises DecodeError."""
    instructions, end = _core.decode_instructions(_vocabulary(architecture), code, address, False)
    if end < len(code):
        raise _error(architecture, code, end, address + end)
    return tuple(instructions)


def sweep(architecture: str, code: Code, address: int = 0, branches_only: bool = False) -> Sweep:
    """Decode all of `code` in C, stepping over what is no instruction.

    `branches_only` leaves out the rows of Flow.NEXT.
    """
    if len(code) > MAX_SWEEP_BYTES:
        raise LimitError(f"cannot decode more than {MAX_SWEEP_BYTES:,} bytes of code in one piece")
    return Sweep(*_core.sweep(decoder_handle(architecture), code, address, branches_only))


def has_no_exit(architecture: str, code: Code) -> bool:
    """Whether a function surely has no way out: no return, no jump beyond it, and no running on."""
    return _core.has_no_exit(decoder_handle(architecture), code)
