"""Which extension of the instruction set an instruction needs, and whether a CPU has it."""

from functools import lru_cache
from typing import TYPE_CHECKING

from llvmplug.machine import _core
from llvmplug.machine.instruction_set import decoder_handle, decoder_table

if TYPE_CHECKING:
    from llvmplug.machine.instruction import Instruction

# Where the vendors' name is not LLVM's in capitals.
TITLES = {
    "avx512bf16": "AVX-512 BF16",
    "avx512bitalg": "AVX-512 BITALG",
    "avx512bw": "AVX-512BW",
    "avx512cd": "AVX-512CD",
    "avx512dq": "AVX-512DQ",
    "avx512f": "AVX-512F",
    "avx512fp16": "AVX-512 FP16",
    "avx512ifma": "AVX-512 IFMA",
    "avx512vbmi": "AVX-512 VBMI",
    "avx512vbmi2": "AVX-512 VBMI2",
    "avx512vl": "AVX-512VL",
    "avx512vnni": "AVX-512 VNNI",
    "avx512vp2intersect": "AVX-512 VP2INTERSECT",
    "avx512vpopcntdq": "AVX-512 VPOPCNTDQ",
    "avxifma": "AVX-IFMA",
    "avxneconvert": "AVX-NE-CONVERT",
    "avxvnni": "AVX-VNNI",
    "avxvnniint16": "AVX-VNNI-INT16",
    "avxvnniint8": "AVX-VNNI-INT8",
    "bmi": "BMI1",
    "crc32": "SSE4.2",
    "cx16": "CMPXCHG16B",
    "egpr": "APX",
    "kl": "Key Locker",
    "pclmul": "PCLMULQDQ",
    "rdrnd": "RDRAND",
    "sahf": "LAHF-SAHF",
    "widekl": "wide Key Locker",
    "complxnum": "FCMA",
    "fullfp16": "FP16",
    "jsconv": "JSCVT",
    "mops": "MOPS",
    "rand": "RNG",
    "rcpc-immo": "RCPC2",
    "64bit": "RV64",
    "zaamo": "A",
    "zalrsc": "A",
    "zmmul": "M",
    "zca": "C",
    "zve32f": "V",
    "zve32x": "V",
    "zve64x": "V",
}


def _title(feature: str) -> str:
    """RISC-V's longer names have one capital, as Zba does."""
    return feature.capitalize() if feature.startswith("z") else feature.upper()


def _first_lacking(requirement: str, features: frozenset[str]) -> str | None:
    for clause in requirement.split():
        alternatives = clause.split("|")
        if features.isdisjoint(alternatives):
            return TITLES.get(alternatives[0]) or _title(alternatives[0])
    return None


@lru_cache(maxsize=16)
def lacking_extensions(architecture: str, features: frozenset[str]) -> tuple[str | None, ...]:
    """For each number that C's `decode_requirement` gives, the extension that `features` lacks."""
    requirements = decoder_table(architecture).strings("requirements")
    return tuple(_first_lacking(requirement, features) for requirement in requirements)


@lru_cache(maxsize=16)
def lacking_flags(architecture: str, features: frozenset[str]) -> bytes:
    """The same for the C core: whether there is such an extension."""
    return bytes(name is not None for name in lacking_extensions(architecture, features))


def missing_extension(instruction: "Instruction", features: frozenset[str]) -> str | None:
    """The name of an extension that `instruction` needs and a CPU with `features` lacks."""
    row = _core.decode_at(decoder_handle(instruction.architecture), instruction.code, 0, True)
    assert row is not None
    return lacking_extensions(instruction.architecture, features)[row[-1]]
