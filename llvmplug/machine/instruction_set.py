"""An architecture's generated tables: the C decoder, and the names of opcodes and registers.

This module is cheap to import, and each table is read when first asked for.
"""

from functools import cache

from llvmplug.machine import _core
from llvmplug.machine.tables import Table


@cache
def decoder_table(architecture: str) -> Table:
    """What the C decoder reads."""
    return Table(architecture, "decoder.bin")


@cache
def decoder_handle(architecture: str) -> object:
    """The C decoder, which the bindings unwrap with `decoder_of`."""
    return _core.open_decoder(decoder_table(architecture).blob)


@cache
def opcode_details(architecture: str) -> Table:
    """What only Python needs to know of each opcode and register."""
    return Table(architecture, "opcodes.bin")


@cache
def opcode_names(architecture: str) -> list[str]:
    """LLVM's name of each opcode, by number."""
    return opcode_details(architecture).strings("opcode_names")


@cache
def register_names(architecture: str) -> list[str]:
    """LLVM's name of each register, by number. Register 0, which is none, has an empty name."""
    return opcode_details(architecture).strings("register_names")
