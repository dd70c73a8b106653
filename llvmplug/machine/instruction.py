"""A decoded instruction. Registers go by LLVM's names ("RAX", "YMM1", "X0"); "" is none.

The C core makes and reads these tuples by position; see runtime/python/tuples.h.
"""

from typing import NamedTuple

from llvmplug.machine.shared.instruction import Flow as Flow
from llvmplug.machine.shared.program import Given as Given


class Linear(NamedTuple):
    """base + index * scale + offset, from the widest registers' values before the instruction."""

    base: str = ""
    index: str = ""  # type: ignore[assignment]
    scale: int = 0
    offset: int = 0


class Access(NamedTuple):
    """One access to data, implicit ones included. `lea`, `nop` and prefetches make none."""

    address: Linear
    size: int  # bytes; for SVE, at a vector length of 128 bits
    loads: bool
    stores: bool
    segment: str = ""
    pc_relative: bool = False  # then address.offset is the absolute address
    opaque: bool = False  # gathers, scatters and the like: `address` names registers and no more


class Update(NamedTuple):
    """A general register whose new value is linear in the old values."""

    target: str
    value: Linear
    pc_relative: bool = False  # then value.offset is the absolute address: lea of rip, adr, adrp


class Mode(NamedTuple):
    """State that earlier code left, which changes what an instruction does; see arch/modes.py."""

    bits: int  # the architecture's own; 0 if nothing is known
    given: Given
    elements: int | None = None  # how many a vector holds, if fewer than fit were asked for


class Instruction(NamedTuple):
    """One machine instruction, with LLVM's opcode and operands."""

    architecture: str
    address: int
    code: bytes
    opcode: int
    name: str  # LLVM's name of the opcode: "VADDPSYrm"
    operands: tuple[str | int, ...]  # in LLVM's order: registers' names and immediates
    flow: Flow
    target: int | None  # the absolute address of a direct jump, branch or call
    accesses: tuple[Access, ...]
    updates: tuple[Update, ...]
    reads: tuple[str, ...]  # widest registers, implicit ones included: "RAX", "ZMM1", "EFLAGS"
    writes: tuple[str, ...]
    vector_bits: int  # the width of packed work; 0 for scalar work, even in a vector register
    element_bits: int  # of a vector's lane or a floating-point scalar; 0 where it cannot be told
    mode: Mode | None = None
    latency: int | None = None  # in the place of the model's, if a comment gives one

    @property
    def end(self) -> int:
        """The address of the next instruction."""
        return self.address + len(self.code)


class Outline(NamedTuple):
    """As much of an instruction as the simulator needs, which is far cheaper to make."""

    architecture: str
    address: int
    code: bytes
    name: str
    mode: Mode | None = None
    latency: int | None = None
