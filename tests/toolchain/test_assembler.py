import io
import os

import pytest
from elftools.elf.elffile import ELFFile

from llvmplug.errors import McaError
from llvmplug.toolchain.assembler import Assembler, AssemblyError, assemble, find_assemblers
from tests.tools import gnu, need


def text_of(elf):
    return ELFFile(io.BytesIO(elf)).get_section_by_name(".text").data().hex()


@pytest.fixture(params=["llvm-mc", "clang", "gnu"])
def each(request):
    def make(architecture):
        kind = request.param
        program = gnu("as", architecture) if kind == "gnu" else need(f"{kind}-22")
        return Assembler(program, kind, architecture)

    return make


def test_every_assembler_gives_the_encodings_of_the_manuals(each):
    assert text_of(each("x86_64").assemble("addq %rbx, %rax")) == "4801d8"
    assert text_of(each("x86_64").assemble("add rax, rbx", intel=True)) == "4801d8"
    assert text_of(each("aarch64").assemble("ptrue p0.s")) == "e0e39825"


def test_errors_name_the_line_and_quote_it(each):
    with pytest.raises(AssemblyError, match=r"loop\.s:3: .*\n    frob x1") as caught:
        each("aarch64").assemble("nop\n\n\tfrob x1\nnop", name="loop.s")
    assert [diagnostic.line for diagnostic in caught.value.diagnostics] == [3]


def test_a_spelling_that_only_gnu_as_takes_is_assembled():
    gnu("as", "x86_64")
    assert text_of(assemble("movsx rbx, ebx", "x86_64", intel=True)) == "4863db"


def test_the_newest_llvm_is_preferred(tmp_path, monkeypatch):
    for name in ("llvm-mc-9", "clang-21", "llvm-mc-14"):
        (tmp_path / name).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [os.path.basename(found.program) for found in find_assemblers("aarch64")] == ["clang-21"]


def test_with_no_assembler_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(McaError, match="binutils-aarch64-linux-gnu"):
        assemble("nop", "aarch64")


def test_an_assembler_named_in_the_environment_must_exist(monkeypatch):
    monkeypatch.setenv("MCA_AS", "/nowhere/as")
    with pytest.raises(McaError, match="cannot run /nowhere/as"):
        assemble("nop", "x86_64")
