"""Which CPUs can run an instruction."""

import iced_x86
import pytest

from llvmplug.machine.cpus import all_cpus, find_cpu
from llvmplug.machine.decoder import decode_one
from llvmplug.machine.extensions import missing_extension
from tests.machine.assembling import instructions_by_line
from tests.machine.encodings import one_of_each_x86_opcode

VERDICTS = {
    "znver3": {
        "vaddps %zmm0, %zmm1, %zmm2": "AVX-512F",
        "vaddps %xmm16, %xmm1, %xmm2": "AVX-512F",
        "kmovw %k1, %eax": "AVX-512F",
        "vaesenc %ymm0, %ymm1, %ymm2": None,
        "{vex} vpdpbusd %ymm0, %ymm1, %ymm2": "AVX-VNNI",
        "vfmaddps %ymm0, %ymm1, %ymm2, %ymm3": "FMA4",
    },
    "ivybridge": {
        "vaddps %ymm0, %ymm1, %ymm2": None,
        "vpaddd %xmm0, %xmm1, %xmm2": None,
        "vpaddd %ymm0, %ymm1, %ymm2": "AVX2",
        "vbroadcastss (%rdi), %ymm0": None,
        "vbroadcastss %xmm0, %ymm0": "AVX2",
        "vfmadd231ps %ymm0, %ymm1, %ymm2": "FMA",
        "shlxq %rax, %rbx, %rcx": "BMI2",
        "aesenc %xmm0, %xmm1": None,
    },
    "x86-64": dict.fromkeys(
        [
            "endbr64",
            "pause",
            "tzcntl %eax, %eax",
            "prefetchw (%rdi)",
            "rdsspq %rax",
            "cldemote (%rdi)",
        ]
    )
    | {"pshufb %xmm0, %xmm1": "SSSE3", "popcntq %rax, %rax": "POPCNT"},
    "sapphirerapids": {
        "vaddph %zmm0, %zmm1, %zmm2": None,
        "tdpbssd %tmm0, %tmm1, %tmm2": None,
        "addq %r16, %rax": "APX",
        "addq %rax, %rbx, %rcx": "APX",
        "vaddps (%r16), %zmm0, %zmm0": "APX",
        "vminmaxps $0, %zmm0, %zmm1, %zmm2": "AVX10.2",
    },
    "diamondrapids": {"addq %r16, %rax": None, "ccmpeq {dfv=} %rax, %rbx": None},
    "knl": {"vaddps %zmm0, %zmm1, %zmm2": None, "vaddps %ymm16, %ymm1, %ymm2": "AVX-512VL"},
    "cortex-a72": {
        "fmla v0.4s, v1.4s, v2.4s": None,
        "paciasp": None,
        "bti c": None,
        "ldadd x0, x1, [x2]": "LSE",
        "fadd h0, h1, h2": "FP16",
        "sdot v0.4s, v1.16b, v2.16b": "DOTPROD",
        "fadd z0.s, z1.s, z2.s": "SVE",
    },
    "neoverse-v1": {"fadd z0.s, z1.s, z2.s": None, "smlalb z0.s, z1.h, z2.h": "SVE2"},
    "neoverse-n2": {"aese v0.16b, v1.16b": None, "fmopa za0.s, p0/m, p0/m, z0.s, z1.s": "SME"},
    "apple-m4": {"fmopa za0.s, p0/m, p0/m, z0.s, z1.s": None},
}


@pytest.mark.parametrize("name", VERDICTS)
def test_a_cpu_refuses_just_what_it_lacks(name):
    cpu = find_cpu(name)
    found = instructions_by_line(cpu.architecture, VERDICTS[name])
    verdicts = {line: missing_extension(each, cpu.features) for line, each in found.items()}
    assert verdicts == VERDICTS[name]


def test_vector_and_bit_extensions_agree_with_iced_for_every_opcode_and_cpu():
    spellings = {"sse4_1": "sse4.1", "sse4_2": "sse4.2", "bmi1": "bmi", "pclmulqdq": "pclmul"}
    names = {
        getattr(iced_x86.CpuidFeature, name): spellings.get(
            name.lower(), name.lower().replace("_", "")
        )
        for name in dir(iced_x86.CpuidFeature)
        if name.startswith(("AVX", "SSE3", "SSSE", "SSE4", "FMA", "BMI", "XOP", "F16C", "PCLMUL"))
    }
    cpus = [cpu.features for cpu in all_cpus() if cpu.architecture == "x86_64"]
    known = frozenset().union(*cpus)
    samples = {}
    for code in one_of_each_x86_opcode():
        theirs = iced_x86.Decoder(64, code).decode()
        needs = frozenset(names.get(feature) for feature in theirs.cpuid_features())
        ours = decode_one("x86_64", code)
        if needs <= known and not ours.name.startswith("TZCNT"):
            samples.setdefault((theirs.mnemonic, needs), ours)
    assert len(samples) > 1500
    wrong = {
        instruction.name
        for features in dict.fromkeys(cpus)
        for (_, needs), instruction in samples.items()
        if (missing_extension(instruction, features) is None) != (needs <= features)
    }
    assert wrong == set()
