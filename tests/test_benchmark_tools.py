"""The tools that parity and speed figures rest on."""

import sys

import pytest
import reference
from benchmarks.harness import Bench, BenchmarkError

from tests.tools import need


def test_a_childs_time_and_memory_count_and_a_sleep_is_not_cpu_time(tmp_path):
    work = "import time; b = b'x' * (200 << 20); time.sleep(0.3); print('done')"
    usage = Bench(True, tmp_path).measure(
        ["sh", "-c", '"$0" -c "$1"; :', sys.executable, work], repeat=1
    )
    assert usage.stdout == "done\n"
    assert usage.peak_memory > 200 << 20
    assert 0 < usage.cpu < usage.wall - 0.2


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(BenchmarkError, match="gave 3"):
        Bench(True, tmp_path).measure(["sh", "-c", "exit 3"])


def test_a_block_whose_text_loses_its_encoding_is_left_out():
    need(reference.LLVM_MC)
    # The manuals give two encodings of add %ebx, %eax; an assembler chooses the first.
    usual, other = reference.disassemble("x86_64", [bytes.fromhex("01d8"), bytes.fromhex("03c3")])
    assert (usual.lines, other) == (("addl %ebx, %eax",), None)


def test_a_block_that_llvm_mca_refuses_does_not_disturb_the_next(tmp_path, monkeypatch):
    need(reference.LLVM_MCA)
    monkeypatch.setattr(reference, "CACHE", tmp_path)
    multiply = "imulq %rax, %rax"  # 3 cycles, and 3 more to fill and drain the pipeline
    texts = [(multiply, "vaddps %zmm0, %zmm0, %zmm0"), (multiply,)]
    blocks = [reference.Block(b"", lines) for lines in texts]
    refusal, cycles = reference.llvm_mca_cycles("x86_64", "skylake", blocks)
    assert ("support" in refusal, cycles) == (True, 303)
