"""The idioms of x86-64."""

import functools
import re

from llvmplug.arch.idioms import AMBIGUOUS, Idioms, Role, VectorProbe
from llvmplug.machine.decoder import DecodeError, decode_one
from llvmplug.machine.instruction import Instruction

_BITS = {"B": 8, "W": 16, "D": 32, "Q": 64, "PH": 16, "PS": 32, "PD": 64, "DQ": 32, "QQ": 64}
# Instructions whose elements change size, as (bits read, bits written).
_RESIZING = {
    "PACKSSWB": (16, 8),
    "PACKUSWB": (16, 8),
    "PACKSSDW": (32, 16),
    "PACKUSDW": (32, 16),
    "PMADDWD": (16, 32),
    "PMADDUBSW": (8, 16),
    "PSADBW": (8, 64),
    "PMULDQ": (32, 64),
    "PMULUDQ": (32, 64),
    "PUNPCKLBW": (8, AMBIGUOUS),
    "PUNPCKHBW": (8, AMBIGUOUS),
    "PUNPCKLWD": (16, AMBIGUOUS),
    "PUNPCKHWD": (16, AMBIGUOUS),
    "PUNPCKLDQ": (32, AMBIGUOUS),
    "PUNPCKHDQ": (32, AMBIGUOUS),
    "PDPB": (8, 32),
    "PDPW": (16, 32),
    "DPBF16": (16, 32),
}
# From divide to multiply: the opcode byte of a floating-point one, or a bit of an integer's ModRM.
_MULTIPLY_FLIPS = (0x5E ^ 0x59, 0x10)


def _lane_bits(instruction: Instruction) -> tuple[int, int]:
    name = instruction.name.removeprefix("V")
    if name.startswith(("PMOV", "CVT")):
        sizes = re.match(r"PMOV(?:[SZ]X|U?S)?([BWDQ])([BWDQ])", name) or re.match(
            r"CVTT?U?(P[HSD]|[DQ]Q|W)2U?(P[HSD]|[DQ]Q|W)", name
        )
        if sizes:
            return _BITS[sizes[1]], _BITS[sizes[2]]
    for start, bits in _RESIZING.items():
        if name.startswith(start):
            return bits
    return instruction.element_bits, instruction.element_bits


def _addend(instruction: Instruction) -> int:
    amount = 1 if instruction.name.startswith(("INC", "DEC")) else int(instruction.operands[-1])
    return -amount if instruction.name.startswith(("SUB", "DEC")) else amount


@functools.cache
def _narrowing(name: str) -> str:
    """The start of an opcode's name, if its result is narrower than a register."""
    found = re.match(r"MOV[SZ]X\d+r[rm]8|V?PEXTRB|SETCC|AND(32|64)(ri|i32)|SHR(32|64)ri", name)
    return found[0] if found else ""


def _largest_result(instruction: Instruction) -> int | None:
    if not (kind := _narrowing(instruction.name)):
        return None
    if not kind.startswith(("AND", "SHR")):
        return 0xFF
    last = instruction.operands[-1] if instruction.operands else None
    if not isinstance(last, int):
        return None
    if kind.startswith("SHR"):
        return (1 << int(kind[3:5])) - 1 >> (last & 63)
    return last if last >= 0 else None


def _factors(instruction: Instruction) -> list[str]:
    # The digits of VFMADD231 number the sources: the two to multiply, then the one to add.
    order = re.match(r"VFN?MADD(\d)(\d)", instruction.name)
    sources = [name for name in map(str, instruction.operands[1:]) if name[1:3] == "MM"]
    digits = order.groups() if order else ()
    return [name for number, name in enumerate(sources, 1) if str(number) in digits]


def _as_multiply(divide: Instruction) -> bytes:
    wanted = divide.name.replace("DIV", "MUL")
    for place, byte in enumerate(divide.code):
        for flip in _MULTIPLY_FLIPS:
            code = divide.code[:place] + bytes([byte ^ flip]) + divide.code[place + 1 :]
            try:
                if decode_one(divide.architecture, code).name == wanted:
                    return code
            except DecodeError:
                continue
    return divide.code


def _unresolved_branch(branch: Instruction) -> bytes:
    code = branch.code
    if branch.name == "JCC_4":
        return code[:-6] + bytes((code[-5] - 0x10, 0))
    if branch.name == "JMP_4":
        return code[:-5] + b"\xeb\0"
    size = 1 if len(code) < 5 else 4
    return code[:-size] + bytes(size)


IDIOMS = Idioms(
    patterns={
        Role.MOVE: r"[VK]?MOV(?!S[BWLQ]$)",
        Role.INTEGER_MOVE: r"MOV(32|64)(rm|mr)$|MOVSX64rm32",
        Role.MEMORY_ADD: r"(ADD|SUB)(32|64)mi|(INC|DEC)(32|64)m$",
        Role.UNTYPED: r"V?(MOV|LDDQU|P?(AND|OR|XOR|BLEND|BROADCAST|MASKMOV|SHUF|ALIGN)|PTERNLOG"
        r"|PERM|INSERT|EXTRACT|UNPCK|PUNPCK.QDQ|PS.LDQ|P?TEST|PMOVMSK)",
        Role.SHUFFLE: r"V?(P?(SHUF|BLEND(?![VM])|ALIGN|UNPCK)|PERM|INSERT[FI]|EXTRACT[FI])",
        Role.MERGE: r"V?POR",
        Role.ASSOCIATIVE: r"V?P?(MUL|MIN|MAX|AND(?!N)|OR|XOR)|IMUL\d+r[rm]$",
        Role.SUM: r"V?(P?(ADD|SUB)(?!U?S[BW])|FN?MADD|PDP)",
        Role.FLOATING: r"V?(ADD|SUB|MUL|DIV|MIN|MAX|FN?M(ADD|SUB)\d*)[SP][SDH]",
        Role.DIVIDE: r"V?DIV[SP]|I?DIV\d",
        Role.COMPARE: r"CMP\d|TEST\d",
        Role.STEP: r"ADC|SBB|INC|DEC|LEA|AND\d|CDQE",
        Role.MULTIPLY: r"I?MULX?\d",
        Role.PREFETCH: r"PREFETCH|V?MOVNT",
        Role.FUSED: r"VFN?M(ADD|SUB)",
        Role.FALSE_DEPENDENCY: r"POPCNT|LZCNT|TZCNT|V?(CVTU?SI(64)?2S|CVTS[SD]2S[SD])",
    },
    vector_prefix="ZMM",
    frame_pointer="RBP",
    result="RAX",
    cpu_flag="-march",
    factors=_factors,
    lane_bits=_lane_bits,
    addend=_addend,
    largest_result=_largest_result,
    level_flags=(
        ("-march=x86-64-v4", "avx512vl"),
        ("-march=x86-64-v3", "avx2"),
        ("-march=x86-64-v2", "sse4.2"),
    ),
    width_flags=(
        ("-mprefer-vector-width=128", "avx"),
        ("-mprefer-vector-width=256", "avx"),
        ("-mprefer-vector-width=512", "avx512f"),
    ),
    as_multiply=_as_multiply,
    unresolved_branch=_unresolved_branch,
    register_spellings={"EFLAGS": "flags", "DF": "dirflag", "FPSW": "fpsr", "FPCW": "fpcr"}
    | {"ST0": "st", **{f"ST{number}": f"st({number})" for number in range(1, 8)}},
    register_sigil="%",
    probes=(
        # paddd; divps and divpd
        VectorProbe(128, b"\x66\x0f\xfe\xc1", {4: b"\x0f\x5e\xc1", 8: b"\x66\x0f\x5e\xc1"}),
        # vpaddd, which needs AVX2; vdivps and vdivpd
        VectorProbe(256, b"\xc5\xf5\xfe\xc2", {4: b"\xc5\xf4\x5e\xc2", 8: b"\xc5\xf5\x5e\xc2"}),
    ),
)
