"""Instruction text, from capstone and from our own tables."""

from types import SimpleNamespace

import pytest

from llvmplug.machine import capstone_library
from llvmplug.machine.decoder import decode_one
from llvmplug.machine.text import instruction_text, text_from_tables
from tests.machine.assembling import assemble_lines, instructions_by_line

# Capstone 5 does not know these, or misprints them.
BEYOND_CAPSTONE = {
    "x86_64": [
        "vaddph -0x40(%rdi,%rax,2){1to32}, %zmm1, %zmm2 {%k1} {z}",
        "vaddph {rz-sae}, %zmm0, %zmm1, %zmm2",
        "{vex} vpdpbusd %fs:0x10(%rip), %ymm1, %ymm2",
        "tileloadd (%rax,%rbx,4), %tmm3",
        "addq %r16, 8(%r31)",
        "ccmplq {dfv=of,cf} $5, %rax",
        "vmovq %xmm17, 0x18(%rdi)",
        "vgf2p8affineqb $1, 0x18(%rdi){1to8}, %zmm0, %zmm1",
    ],
    "aarch64": [
        "abs x0, x30",
        "ld1w { z4.s - z7.s }, pn9/z, [sp, #-8, mul vl]",
        "fmla za.s[w9, 3, vgx2], { z2.s, z3.s }, z5.s[1]",
        "ldiapp x1, xzr, [x3], #16",
        "famin z0.s, p0/m, z0.s, z1.s",
    ],
}


@pytest.mark.parametrize("architecture", BEYOND_CAPSTONE)
def test_text_that_capstone_lacks_assembles_to_the_same_bytes(architecture):
    found = instructions_by_line(architecture, BEYOND_CAPSTONE[architecture]).values()
    texts = [instruction_text(each) for each in found]
    assert assemble_lines(architecture, texts) == [each.code for each in found]


def test_both_x86_syntaxes():
    load = decode_one("x86_64", bytes.fromhex("c5fc584487f0"))
    for text in (instruction_text, text_from_tables):
        assert text(load) == "vaddps -0x10(%rdi,%rax,4), %ymm0, %ymm0"
        assert text(load, "intel") == "vaddps ymm0, ymm0, ymmword ptr [rdi + rax*4 - 0x10]"


@pytest.mark.parametrize(
    ("architecture", "code", "text"),
    [("x86_64", "75f0", "jne 0xff2"), ("aarch64", "a1ffff54", "b.ne #0xff4")],
)
def test_a_branch_shows_its_absolute_target(architecture, code, text):
    branch = decode_one(architecture, bytes.fromhex(code), 0x1000)
    assert instruction_text(branch) == text_from_tables(branch) == text


def test_a_capstone_that_keeps_its_library_elsewhere_is_found_too(monkeypatch):
    monkeypatch.setattr(capstone_library, "PathFinder", SimpleNamespace(find_spec=lambda _: None))
    assert "libcapstone" in capstone_library._library_path()
