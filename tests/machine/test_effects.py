"""Accesses, linear updates, flow and vector shapes. Expected values are from the vendors' manuals,
and for every x86 opcode's accesses from iced-x86."""

import re

import iced_x86
import pytest

from llvmplug.machine.decoder import Flow, decode_one
from tests.machine.assembling import instructions_by_line
from tests.machine.encodings import one_of_each_x86_opcode

ADDRESS = 0x1234
# An access is L, S or LS, its size and its address, with ? if opaque; an update is an assignment.
EFFECTS = {
    "x86_64": {
        "movq 8(%rdi,%rcx,4), %rax": "L8[RDI+RCX*4+8]",
        "movb %al, -1(,%rcx)": "S1[RCX-1]",
        "addw %ax, (%r13)": "LS2[R13]",
        "cmpl $1, (%eax)": "L4[RAX]",
        "vmovdqu %ymm0, (%rdi)": "S32[RDI]",
        "vaddps 64(%rdi){1to16}, %zmm0, %zmm0": "L4[RDI+64]",
        "vpmovzxbd 16(%rdi), %zmm0": "L16[RDI+16]",
        "vmaskmovps %ymm0, %ymm1, (%rdi)": "S32[RDI]",
        "vgatherdps (%rdi,%zmm1,4), %zmm0 {%k1}": "L4[RDI+ZMM1*4]?",
        "movl 16(%rip), %eax": f"L4[{ADDRESS + 6 + 16}]",
        "leaq 16(%rip), %rax": f"RAX={ADDRESS + 7 + 16}",
        "movabsq 0x100000000, %rax": "L8[4294967296]",
        "prefetcht0 (%rdi)": "",
        "nopw (%rax)": "",
        "pushq 8(%rax)": "L8[RAX+8] S8[RSP-8] RSP=RSP-8",
        "popq %rbx": "L8[RSP] RSP=RSP+8",
        "popq %rsp": "L8[RSP]",
        "push2 %rax, %rbx": "S16[RSP-16] RSP=RSP-16",
        "callq *%rax": "S8[RSP-8] RSP=RSP-8",
        "retq $16": "L8[RSP] RSP=RSP+24",
        "leave": "L8[RBP] RSP=RBP+8",
        "movsl": "L4[RSI] S4[RDI] RDI=RDI+4 RSI=RSI+4",
        "rep stosb": "S1[RDI]?",
        "leal 3(%rdi,%rdi,2), %eax": "RAX=RDI+RDI*2+3",
        "subq $-128, %rsi": "RSI=RSI+128",
        "addl $-1000, %eax": "RAX=RAX-1000",
        "addl $-1000, %ecx": "RCX=RCX-1000",
        "subq %rdx, %rax": "RAX=RAX+RDX*-1",
        "addq $1, %r17, %r16": "R16=R17+1",
        "decl %ecx": "RCX=RCX-1",
        "xorl %eax, %eax": "RAX=0",
        "xorl %ecx, %eax": "",
        "shlq $3, %rax": "RAX=RAX*8",
        "shlq $40, %rax": "",
        "imulq $24, %rsi, %rax": "RAX=RSI*24",
        "notq %rax": "RAX=RAX*-1-1",
        "movslq %ecx, %rax": "RAX=RCX",
        "xchgq %rcx, %rdx": "RCX=RDX RDX=RCX",
        "addb $1, %al": "",
    },
    "aarch64": {
        "ldr x0, [x1, #16]": "L8[X1+16]",
        "ldursh w0, [x1, #-3]": "L2[X1-3]",
        "ldr q0, [x1, x2, lsl #4]": "L16[X1+X2*16]",
        "str d0, [x1, w2, sxtw]": "S8[X1+X2*1]",
        "ldr s0, [x1], #4": "L4[X1] X1=X1+4",
        "stp x29, x30, [sp, #-32]!": "S16[SP-32] SP=SP-32",
        "ldp q0, q1, [x0, #64]": "L32[X0+64]",
        "ldpsw x0, x1, [x2], #8": "L8[X2] X2=X2+8",
        "ld1 {v0.4s, v1.4s, v2.4s}, [x0], #48": "L48[X0] X0=X0+48",
        "st2 {v0.h, v1.h}[3], [x0], x5": "S4[X0] X0=X0+X5*1",
        "ld1r {v0.2d}, [x0]": "L8[X0]",
        "ldaddalb w0, w1, [x2]": "LS1[X2]",
        "stxr w3, x0, [x2]": "S8[X2]",
        "casp x0, x1, x2, x3, [x4]": "LS16[X4]",
        "ldr w0, #-8": f"L4[{ADDRESS - 8}]",
        "ld1w {z0.s}, p0/z, [x0, x1, lsl #2]": "L16[X0+X1*4]",
        "ld1sb {z0.d}, p0/z, [x0, #-3, mul vl]": "L2[X0-6]",
        "st4d {z0.d - z3.d}, p0, [x0, #4, mul vl]": "S64[X0+64]",
        "ld1rw {z0.s}, p0/z, [x0, #12]": "L4[X0+12]",
        "str p0, [sp, #3, mul vl]": "S2[SP+6]",
        "ld1d {z0.d}, p0/z, [x0, z1.d, lsl #3]": "L16[X0+Z1*8]?",
        "prfm pldl1keep, [x0]": "",
        "add x0, x1, #2, lsl #12": "X0=X1+8192",
        "subs w0, w0, #1": "X0=X0-1",
        "cmp x0, #1": "",
        "add x0, x1, x2, lsl #3": "X0=X1+X2*8",
        "add x0, x1, x2, lsr #3": "",
        "sub x0, sp, w2, sxtw #2": "X0=SP+X2*-4",
        "add x0, x1, w2, uxtb": "",
        "mov x0, x5": "X0=X5",
        "orr x0, x4, x5": "",
        "mov w0, wzr": "X0=0",
        "mov x0, #0x50000": "X0=327680",
        "mov x0, #-3": "X0=-3",
        "lsl x0, x1, #4": "X0=X1*16",
        "lsr x0, x1, #4": "",
        "sxtw x0, w1": "X0=X1",
        "sbfiz x0, x1, #2, #32": "X0=X1*4",
        "sxtb x0, w1": "",
        "adrp x0, #8192": "X0=12288",
        "adr x0, #-4": f"X0={ADDRESS - 4}",
        "incw x0, all, mul #2": "X0=X0+8",
        "incw x0, vl1": "",
        "addvl sp, sp, #-2": "SP=SP-32",
    },
}
FLOWS = {
    "x86_64": {
        "jmpq *(%rax)": Flow.INDIRECT_JUMP,
        "callq *%rax": Flow.INDIRECT_CALL,
        "retq": Flow.RETURN,
        "ud2": Flow.TRAP,
        "int3": Flow.TRAP,
        "syscall": Flow.SYSTEM,
        "int $0x80": Flow.SYSTEM,
    },
    "aarch64": {
        "b #8": Flow.JUMP,
        "tbnz w0, #3, #8": Flow.BRANCH,
        "cbgt x0, #5, #8": Flow.BRANCH,
        "bl #8": Flow.CALL,
        "braaz x0": Flow.INDIRECT_JUMP,
        "blr x0": Flow.INDIRECT_CALL,
        "retaa": Flow.RETURN,
        "brk #1": Flow.TRAP,
        "svc #0": Flow.SYSTEM,
    },
}
SHAPES = {
    "x86_64": {
        "vfmadd231ps %ymm0, %ymm1, %ymm2": (256, 32),
        "addsd %xmm0, %xmm1": (0, 64),
        "pminsd %xmm0, %xmm1": (128, 32),
        "vpaddb %zmm0, %zmm1, %zmm2": (512, 8),
        "vcvtpd2psy (%rdi), %xmm0": (256, 64),
        "vpmovzxbw %xmm0, %ymm0": (256, 16),
        "vpxor %ymm0, %ymm1, %ymm2": (256, 0),
        "cvtsi2ss %eax, %xmm0": (0, 32),
        "movq %xmm0, %rax": (0, 0),
        "addq %rax, %rbx": (0, 0),
    },
    "aarch64": {
        "fmla v0.4s, v1.4s, v2.s[1]": (128, 32),
        "add v0.8b, v1.8b, v2.8b": (64, 8),
        "fadd d0, d1, d2": (0, 64),
        "eor v0.16b, v1.16b, v2.16b": (128, 0),
        "ldr q0, [x0]": (128, 0),
        "fmul z0.h, z1.h, z2.h": (128, 16),
        "ld1 {v0.s}[1], [x0]": (0, 0),
    },
}


def spell(value):
    index = value.index and f"{value.index}*{value.scale}"
    terms = [value.base, index, str(value.offset) if value.offset else ""]
    return "+".join(filter(None, terms)).replace("+-", "-") or "0"


def summary(instruction):
    accesses = [
        f"{'L' * a.loads}{'S' * a.stores}{a.size}[{spell(a.address)}]{'?' * a.opaque}"
        for a in instruction.accesses
    ]
    return " ".join(accesses + sorted(f"{u.target}={spell(u.value)}" for u in instruction.updates))


@pytest.mark.parametrize("architecture", EFFECTS)
def test_addresses_sizes_and_updates(architecture):
    found = instructions_by_line(architecture, EFFECTS[architecture], ADDRESS)
    assert {line: summary(each) for line, each in found.items()} == EFFECTS[architecture]


@pytest.mark.parametrize("architecture", FLOWS)
def test_flow_and_targets(architecture):
    found = instructions_by_line(architecture, FLOWS[architecture], ADDRESS)
    assert {line: each.flow for line, each in found.items()} == FLOWS[architecture]
    for line, each in found.items():
        assert each.target == (ADDRESS + 8 if line.endswith("#8") else None)


@pytest.mark.parametrize("architecture", SHAPES)
def test_vector_width_and_element_size(architecture):
    found = instructions_by_line(architecture, SHAPES[architecture])
    shapes = {line: (each.vector_bits, each.element_bits) for line, each in found.items()}
    assert shapes == SHAPES[architecture]


def test_a_segment_is_kept_with_its_access():
    (access,) = decode_one("x86_64", bytes.fromhex("64488b042528000000")).accesses
    assert (access.segment, access.address.offset, access.size) == ("FS", 0x28, 8)


def test_every_x86_opcode_accesses_what_iced_says():
    # Cache control moves no data; the rest are for kernels or for 16-bit code.
    unmodelled = re.compile(
        r"CL(FLUSH|WB)|UMONITOR|ENTER|[ILU]+RET|ERET|RETI?16|MOVSX16rm32|LLWPCB|PBNDKB|RMP|"
        r"(RD|WR)MSRLIST|CLRSSBSY|RSTORSSP"
    )
    kinds = {getattr(iced_x86.OpAccess, n): n for n in dir(iced_x86.OpAccess) if n.isupper()}
    factory, wrong, compared = iced_x86.InstructionInfoFactory(), [], 0
    for code in one_of_each_x86_opcode():
        ours, theirs = decode_one("x86_64", code), iced_x86.Decoder(64, code).decode()
        if theirs.is_invalid or unmodelled.match(ours.name) or any(a.opaque for a in ours.accesses):
            continue
        compared += 1
        expected = [
            (iced_x86.MemorySizeExt.size(used.memory_size), "READ" in kind, "WRITE" in kind)
            for used in factory.info(theirs).used_memory()
            if (kind := kinds[used.access]) != "NO_MEM_ACCESS"
        ]
        if sorted(expected) != sorted((a.size, a.loads, a.stores) for a in ours.accesses):
            wrong.append(ours.name)
    assert compared > 15_000
    assert wrong == []
