"""What an opcode does, as the rules that runtime/decode/effects.c applies.

The records and constants are those of runtime/decode/tables.h.
"""

import struct
from dataclasses import dataclass
from enum import IntEnum, IntFlag

from llvmplug.machine.instruction import Flow

NO_OPERAND = 0xFF
PROGRAM_COUNTER = 0x7FFF


def operand(index: int) -> int:
    """Stands for the register in an operand, wherever a rule takes a register's number."""
    return 0x8000 | index


class Scale(IntEnum):
    FIXED = 0
    TIMES = 1
    SHIFT = 2
    EXTEND = 3
    IF_SET = 4
    BITFIELD = 5


class Only(IntFlag):
    """Conditions on an update, and adjustments to it."""

    ALWAYS = 0
    IF_EQUAL = 1
    IF_DIFFERENT = 2
    IF_CONSTANT = 4
    SIGNED_32 = 8
    FROM_PAGE = 16


@dataclass(frozen=True)
class Linear:
    """base + index * scale + offset + (offset_operand * offset_scale << shift_operand)"""

    base: int = 0
    index: int = 0
    scale: int = 1
    offset: int = 0
    offset_scale: int = 1
    scale_rule: Scale = Scale.FIXED
    scale_operand: int = NO_OPERAND
    offset_operand: int = NO_OPERAND
    shift_operand: int = NO_OPERAND

    def pack(self) -> bytes:
        return struct.pack("<HHhhh4B", *vars(self).values())


@dataclass(frozen=True)
class Access:
    address: Linear = Linear()
    size: int = 0
    loads: bool = False
    stores: bool = False
    opaque: bool = False
    segment: int = 0

    def pack(self) -> bytes:
        flags = self.loads | self.stores << 1 | self.opaque << 2
        return self.address.pack() + struct.pack("<3H", self.size, self.segment, flags)


@dataclass(frozen=True)
class Update:
    target: int = 0
    value: Linear = Linear()
    only: Only = Only.ALWAYS
    tested: int = 0  # the operand that IF_EQUAL and IF_DIFFERENT compare with `expected`
    expected: int = 0

    def pack(self) -> bytes:
        tail = struct.pack("<HHBB", self.target, self.expected, self.only, self.tested)
        return self.value.pack() + tail


@dataclass(frozen=True)
class Effect:
    flow: Flow = Flow.NEXT
    target_operand: int = NO_OPERAND
    accesses: tuple[Access, ...] = ()
    updates: tuple[Update, ...] = ()
    repeatable: bool = False


@dataclass(frozen=True)
class Behaviour:
    """All that the tables say of an opcode, apart from its encoding."""

    effect: Effect = Effect()
    # Clauses that must all hold, each a feature or alternatives joined by "|".
    needs: tuple[str, ...] = ()
    vector_bits: int = 0
    element_bits: int = 0
    # One for each syntax, as llvmplug/machine/text.py reads them.
    templates: tuple[str, ...] = ()
