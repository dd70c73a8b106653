"""From bytes to instructions, through the C decoder."""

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
    "opcode_names",
    "outline",
    "register_names",
    "sweep",
]

Code = bytes | bytearray | memoryview

MAX_SWEEP_BYTES = 2**32 - 1
ADDRESS_MASK = 2**64 - 1
PAGE_SIZE = 4096
_FLOWS = tuple(Flow)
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


class _Reader:
    """Gives the C decoder's numbers their names, for one architecture."""

    def __init__(self, architecture: str) -> None:
        table = opcode_details(architecture)
        self._architecture = architecture
        self._handle = decoder_handle(architecture)
        self._registers = register_names(architecture)
        self._wholes = [line.split() for line in table.strings("register_wholes")]
        self._detail_of = table.array("detail_of").cast("H")
        self._details = table.strings("details")
        self._opcodes: dict[int, _Opcode] = {}

    def _opcode(self, number: int) -> _Opcode:
        sizes, *implicit = self._details[self._detail_of[number]].split(";")
        definitions, vector_bits, element_bits = map(int, sizes.split())
        reads, writes = (
            tuple(whole for register in group.split() for whole in self._wholes[int(register)])
            for group in implicit
        )
        name = opcode_names(self._architecture)[number]
        self._opcodes[number] = _Opcode(name, definitions, vector_bits, element_bits, reads, writes)
        return self._opcodes[number]

    def _linear(self, row: tuple[int, int, int, int], origin: int | None) -> Linear:
        base, index, scale, offset = row
        if origin is not None:
            offset = (origin + offset) & ADDRESS_MASK
        return Linear(self._registers[base], self._registers[index], scale, offset)

    def _access(self, row: "_core.AccessRow", address: int) -> Access:
        value, size, loads, stores, segment, relative, opaque = row
        where = self._linear(value, address if relative else None)
        return Access(where, size, loads, stores, self._registers[segment], relative, opaque)

    def _update(self, row: "_core.UpdateRow", address: int) -> Update:
        target, value, relative, from_page = row
        origin = address - address % PAGE_SIZE if from_page else address if relative else None
        return Update(self._registers[target], self._linear(value, origin), relative)

    def _error(self, code: Code, offset: int, address: int) -> DecodeError:
        facts = ARCHITECTURES[self._architecture]
        rest = bytes(code[offset : offset + facts.longest_instruction])
        completed = rest.ljust(facts.longest_instruction, b"\0")
        if len(rest) < facts.alignment or _core.decode_at(self._handle, completed, 0):
            message = f"the code ends inside the instruction at {address:#x} ({rest.hex(' ')})"
        else:
            message = (
                f"the bytes at {address:#x} are no {facts.title} instruction ({rest.hex(' ')})"
            )
        return DecodeError(message, offset, address)

    def read(self, code: Code, offset: int, address: int, alone: bool = False) -> Instruction:
        """The instruction at `offset`, whose address is `address`."""
        row = _core.decode_at(self._handle, code, offset, alone)
        if row is None:
            raise self._error(code, offset, address)
        number, length, is_register, values, flow, target, accesses, updates, _ = row
        opcode = self._opcodes.get(number) or self._opcode(number)
        operands: list[str | int] = list(values)
        reads: list[str] = []
        writes: list[str] = []
        for i, value in enumerate(values):
            if is_register >> i & 1:
                operands[i] = self._registers[value]
                (writes if i < opcode.definitions else reads).extend(self._wholes[value])
        return Instruction(
            self._architecture,
            address,
            bytes(code[offset : offset + length]),
            number,
            opcode.name,
            tuple(operands),
            _FLOWS[flow],
            (address + target) & ADDRESS_MASK if flow in _DIRECT else None,
            tuple([self._access(access, address) for access in accesses]),
            tuple([self._update(update, address) for update in updates]),
            tuple(dict.fromkeys([*reads, *opcode.implicit_reads])),
            tuple(dict.fromkeys([*writes, *opcode.implicit_writes])),
            opcode.vector_bits,
            opcode.element_bits,
        )


@cache
def _reader(architecture: str) -> _Reader:
    return _Reader(architecture)


def decode_one(architecture: str, code: Code, address: int = 0) -> Instruction:
    """The instruction that `code` starts with, or its lone prefix. Raises DecodeError."""
    return _reader(architecture).read(code, 0, address, alone=True)


def outline(architecture: str, code: bytes) -> Outline | None:
    """`code`, if it is exactly one instruction that has no target, or one prefix."""
    row = _core.decode_at(decoder_handle(architecture), code, 0, True)
    if row is None or row[1] != len(code) or row[4] in _DIRECT:
        return None
    return Outline(architecture, 0, code, opcode_names(architecture)[row[0]])


def decode(architecture: str, code: Code, address: int = 0) -> tuple[Instruction, ...]:
    """Every instruction of `code`, which starts at `address`. Raises DecodeError."""
    read = _reader(architecture).read
    instructions = []
    offset = 0
    while offset < len(code):
        instructions.append(read(code, offset, address + offset))
        offset += len(instructions[-1].code)
    return tuple(instructions)


def sweep(architecture: str, code: Code, address: int = 0, branches_only: bool = False) -> Sweep:
    """Decode all of `code` in C, stepping over what is no instruction.

    `branches_only` leaves out the rows of Flow.NEXT.
    """
    if len(code) > MAX_SWEEP_BYTES:
        raise LimitError(f"cannot decode more than {MAX_SWEEP_BYTES:,} bytes of code in one piece")
    return Sweep(*_core.sweep(decoder_handle(architecture), code, address, branches_only))
