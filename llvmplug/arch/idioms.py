"""What compilers use each instruction for, told from LLVM's opcode names.

Each architecture has an `idioms` module that defines `IDIOMS`.
"""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from llvmplug.arch import load
from llvmplug.machine.instruction import Instruction

# For `Idioms.lane_bits`: the instruction may change the size of elements, and does not say how.
AMBIGUOUS = -1


class Role(IntEnum):
    """A use of an instruction that some analysis looks for."""

    MOVE = auto()  # copies its data unchanged, to or from memory or not
    INTEGER_MOVE = auto()  # one general register to or from memory
    PAIR = auto()  # two registers to or from memory
    MEMORY_ADD = auto()  # adds a constant to memory; see `Idioms.addend`
    UNTYPED = auto()  # vector work that says nothing of the size of the data's elements
    SHUFFLE = auto()  # picks lanes from vectors, in an order that the data does not decide
    MERGE = auto()  # a vector "or", which may join the lanes that two shuffles picked
    SUM = auto()  # adds to a total, so that several totals may be kept and added up later
    ASSOCIATIVE = auto()  # another operation that may be regrouped so
    FLOATING = auto()
    DIVIDE = auto()
    COMPARE = auto()
    STEP = (
        auto()
    )  # besides adding, moves an index on: adds a flag, widens it, or wraps it by a mask
    MULTIPLY = auto()  # of integers
    PREFETCH = auto()  # tells the caches what to fetch, or stores past them
    FUSED = auto()  # a floating-point multiply and add that rounds only once
    FALSE_DEPENDENCY = auto()  # may wait for a destination that the program does not need


class VectorProbe(NamedTuple):
    """Instructions of one vector width, from whose timings a CPU's real width shows."""

    bits: int
    add: bytes
    # By the bytes of a floating-point element.
    divides: Mapping[int, bytes]
    # Where the same instructions serve every width: the feature that promises this one.
    feature: str | None = None


class Idioms(NamedTuple):
    """One architecture's idioms."""

    # A regular expression for each role, matched at the start of the opcode's name.
    patterns: Mapping[Role, str]
    # How the widest vector registers' names start.
    vector_prefix: str
    frame_pointer: str
    # Where a function returns an integer or a pointer.
    result: str
    # The compilers' option that names the CPU to build for.
    cpu_flag: str
    # The bits of an element that an instruction reads and of one that it writes; 0 if unknown.
    lane_bits: Callable[[Instruction], tuple[int, int]]
    addend: Callable[[Instruction], int]
    # The registers that a multiply-and-add multiplies.
    factors: Callable[[Instruction], list[str]]
    # The encoding of a multiply with the operands of a divide.
    as_multiply: Callable[[Instruction], bytes]
    # The encoding of a branch before its label is resolved: short, and of offset zero.
    unresolved_branch: Callable[[Instruction], bytes]
    # Registers that assembly spells otherwise than LLVM names them.
    register_spellings: Mapping[str, str]
    # What comes before a register's name in the default syntax.
    register_sigil: str
    # Narrowest first, up to the widest that compilers use unasked.
    probes: tuple[VectorProbe, ...]
    # The largest value that an instruction can write, whatever it reads; None if it sets no bound.
    largest_result: Callable[[Instruction], int | None] = lambda instruction: None
    # Options for a compiler that does not know the CPU by name: each with the feature that it
    # needs, most capable first.
    level_flags: tuple[tuple[str, str], ...] = ()
    # Options that choose the width of vectors, each with the feature that it needs.
    width_flags: tuple[tuple[str, str], ...] = ()


@functools.cache
def idioms_of(architecture: str) -> Idioms:
    """The idioms of `architecture`."""
    idioms: Idioms = load(architecture, "idioms").IDIOMS
    return idioms


def register_number(name: str) -> str:
    """What the views of one register share: "3" for XMM3 and ZMM3, and "F3" for F3_F and F3_D."""
    return name.lstrip("BDHMQSWXYZ").partition("_")[0]


class _Players(dict[str, bool]):
    """Whether each opcode has one role, by its name."""

    def __init__(self, architecture: str, role: Role) -> None:
        self._pattern = idioms_of(architecture).patterns.get(role)

    def __missing__(self, name: str) -> bool:
        found = self[name] = self._pattern is not None and re.match(self._pattern, name) is not None
        return found


_players = functools.cache(_Players)


def plays(instruction: Instruction, role: Role) -> bool:
    """Whether `instruction` has that role."""
    return _players(instruction.architecture, role)[instruction.name]


def playing(code: Sequence[Instruction], role: Role) -> list[int]:
    """The indices of the instructions that have that role. There must be some `code`."""
    players = _players(code[0].architecture, role)
    return [index for index, instruction in enumerate(code) if players[instruction.name]]
