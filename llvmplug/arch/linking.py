"""What reading a binary needs to know of each architecture."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from llvmplug.arch import load

if TYPE_CHECKING:
    from llvmplug.arch.values import Machine
    from llvmplug.machine.instruction import Instruction


class RelocationType(NamedTuple):
    """How one type of relocation changes its place."""

    size: int  # bytes; 0 for a ULEB128 number, which keeps its length
    # From the place's old contents, the symbol's address plus the addend, and the place's address.
    compute: Callable[[int, int, int], int]
    through_got: bool = False
    # Whether its symbol is the place of another relocation, whose value and place it then takes.
    is_second_half: bool = False


class Relaxation(NamedTuple):
    """The types of relocation that matter where a linker may shorten code."""

    signs: tuple[int, ...]  # those that let it do so in their section
    # At one place, these two make the 32-bit distance between their symbols.
    add: int
    subtract: int


class Linking(NamedTuple):
    """One architecture's conventions."""

    relocations: Mapping[int, RelocationType]
    absolute_relocation: int  # the type for a 64-bit address
    relative_relocation: int  # the dynamic type that adds the load address
    padding: tuple[str, ...]  # LLVM's names of the instructions that fill gaps between blocks
    padding_bytes: bytes  # all that linkers and assemblers put between functions
    jump: Callable[[int], bytes]  # encodes a jump by this distance from its own first byte
    # Starts of the names of instructions that scalar code also uses on whole vector registers.
    register_copies: tuple[str, ...]
    # Starts of the names of instructions that data often decodes as, and programs hardly use.
    unlikely: tuple[str, ...]
    plt_entry_size: int  # the most bytes up to the end of a stub's jump
    # Follows an instruction whose effect on a jump table's address is not a linear update.
    # Returns whether it was one.
    step: Callable[["Machine", "Instruction"], bool]
    # The constant that an instruction compares with, if it is such a comparison.
    compared_constant: Callable[["Instruction"], int | None]
    relaxation: Relaxation | None = None


def absolute(size: int) -> RelocationType:
    """The symbol's address."""
    return RelocationType(size, lambda old, value, place: value)


def relative(size: int, through_got: bool = False) -> RelocationType:
    """The distance from the place to the symbol."""
    return RelocationType(size, lambda old, value, place: value - place, through_got)


@cache
def linking_of(architecture: str) -> Linking:
    """The conventions of an architecture."""
    target: Linking = load(architecture, "linking").LINKING
    return target
