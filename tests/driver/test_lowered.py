"""Fences, LLVM-MCA comments and the llvmlite back end, from source to a program that runs."""

import pytest
from elftools.elf.elffile import ELFFile

from llvmplug.segments import Origin
from tests.driver.support import (
    CLANG,
    CXX,
    DOT,
    GCC,
    MAIN,
    PRAGMA_DOT,
    both_compilers,
    mca_cc,
    records,
    region_names,
    sections,
    side_by_side,
    spread,
    with_libclang,
    write,
)
from tests.tools import HOST, clang, gnu, need, run

FENCE, LLVMLITE = "--mca-markers=fence", "--mca-backend=llvmlite"
ROUTES = {"gcc": (GCC, FENCE), "clang": (CLANG, FENCE), "llvmlite": (CLANG, LLVMLITE)}
all_routes = pytest.mark.parametrize(("cc", "route"), ROUTES.values(), ids=ROUTES)


def region_bytes(path):
    """The code of each region of a linked file, by name."""
    with open(path, "rb") as stream:
        text = ELFFile(stream).get_section_by_name(".text")
        code, base = text.data(), text["sh_addr"]
    return {
        r.name: b"".join(code[lo - base : hi - base] for lo, hi in r.spans) for r in records(path)
    }


@spread(all_routes, pytest.mark.parametrize("debug", ["", "-g"]))
def test_a_fenced_program_runs_and_has_its_region(tmp_path, cc, route, debug):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    strict = "-std=c99 -Wall -Wextra -pedantic -Werror"
    assert mca_cc(cc, tmp_path, route, "-O2", strict, debug, "dot.c main.c -o ours").stderr == ""
    run(tmp_path / "ours")
    (record,) = records(tmp_path / "ours")
    assert (record.origin, record.name, record.function, record.line) == (
        Origin.FENCE,
        "dot",
        "dot",
        4,
    )
    assert 6 in {line for _, _, line in record.lines}
    assert (".debug_info" in sections(tmp_path / "ours")) == bool(debug)


@all_routes
def test_fences_work_in_cxx_with_exceptions_and_any_name(tmp_path, cc, route):
    source = """\
#include <mca.h>
struct Guard { int *p; ~Guard() { ++*p; } };
template <class T> __attribute__((noinline)) void fill(T *p, int n) {
  Guard guard = {&n};
  __builtin_mca_region_start("100% {a|b} \\"q\\"\\n");
  for (int i = 0; i < n; i++) p[i] = i;
  __builtin_mca_region_end();
  throw 1;
}
int main(int n, char **) { int a[9]; try { fill(a, n); } catch (int) { return a[0]; } return 1; }
"""
    write(tmp_path, {"fill.cpp": source})
    mca_cc(CXX[cc], tmp_path, route, "-O2 -Wall -Werror fill.cpp -o ours")
    run(tmp_path / "ours")
    assert region_names(tmp_path / "ours") == ['100% {a|b} "q"\n']


@all_routes
def test_a_fence_keeps_stores_on_their_side(tmp_path, cc, route):
    source = """\
#include <mca.h>
int cell;
int main(void) {
  cell = 0x1111;
  __builtin_mca_region_start("store");
  cell = 0x2222;
  __builtin_mca_region_end();
  cell = 0;
  return 0;
}
"""
    write(tmp_path, {"store.c": source})
    compiler, target = (gnu("gcc", "x86_64"), "") if cc == GCC else (cc, clang("x86_64")[1])
    mca_cc(compiler, tmp_path, route, target, "-O2 store.c -o ours")
    code = region_bytes(tmp_path / "ours")["store"]
    assert b"\x22\x22\0\0" in code and b"\x11\x11" not in code


@all_routes
def test_dependencies_and_side_files_are_the_compilers(tmp_path, cc, route):
    write(tmp_path, {"dot.c": DOT + "int f(void) { int unused; return 0; }\n", "out/keep": ""})
    side = "" if route == LLVMLITE else "-g -gsplit-dwarf -fstack-usage"
    done = mca_cc(cc, tmp_path, route, side, "-O2 -Wall -MD -c dot.c -o out/dot.o")
    assert done.stderr.count("warning:") == 1
    assert (tmp_path / "out/dot.d").read_text().startswith("out/dot.o: dot.c")
    expected = {"dot.d", "dot.o", "keep"} | ({"dot.dwo", "dot.su"} if side else set())
    assert {path.name for path in (tmp_path / "out").iterdir()} == expected
    assert {path.name for path in tmp_path.iterdir()} == {"dot.c", "out"}


@all_routes
def test_assembly_output_assembles_with_any_compiler(tmp_path, cc, route):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    (tmp_path / "dot.s").write_text(mca_cc(cc, tmp_path, route, "-O2 -S dot.c -o -").stdout)
    run(need(cc), "dot.s", "main.c", "-o", "ours", cwd=tmp_path)
    assert region_names(tmp_path / "ours") == ["dot"]


@all_routes
@with_libclang
def test_a_pragma_stays_transparent(tmp_path, cc, route):
    write(tmp_path, {"dot.c": PRAGMA_DOT, "main.c": MAIN})
    assert mca_cc(cc, tmp_path, route, "-O2 -Wall dot.c main.c -o ours").stderr == ""
    assert [(r.name, r.origin) for r in records(tmp_path / "ours")] == [("dot", Origin.TRANSPARENT)]


@all_routes
@with_libclang
def test_an_unpaired_fence_gets_a_caret(tmp_path, cc, route):
    write(tmp_path, {"dot.c": DOT.replace("  __builtin_mca_region_end();\n", "")})
    done = mca_cc(cc, tmp_path, route, "-O2 -c dot.c", check=False)
    assert done.returncode == 1
    assert 'dot.c:4:3: error: region "dot" has a start and no end' in done.stderr
    assert not (tmp_path / "dot.o").exists()


@both_compilers
def test_with_fences_an_unmarked_file_is_the_compilers_own(tmp_path, cc):
    files = {
        "a.c": "#include <mca.h>\n/* LLVM-MCA-BEGIN */\nint f(void) { int unused; return 0; }\n"
    }
    words = ["-O2", "-Wall", "-MD", "-c", "a.c"]
    plain, ours = side_by_side(tmp_path, cc, words, files, env={"MCA_MARKERS": "fence"})
    assert ours == plain


@both_compilers
def test_fences_under_lto_reach_the_program(tmp_path, cc):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    mca_cc(cc, tmp_path, FENCE, "-O2 -flto dot.c main.c -o ours")
    assert region_names(tmp_path / "ours") == ["dot"]


X86 = """\
\t.text
\t.globl f
\t.type f,@function
f:\tnop
# LLVM-MCA-BEGIN add
\taddl $1, %eax
# LLVM-MCA-END
\tret
\t.size f,.-f
\t.section .note.GNU-stack,"",@progbits
"""
INLINE = """\
void f(void) {
  __asm__ volatile("# LLVM-MCA-BEGIN add");
  __asm__ volatile("addl $1, %%eax" ::: "eax");
  __asm__ volatile("# LLVM-MCA-END");
}
"""
COMMENTED = {
    "f.s": X86,
    "f.S": "#define ONE 1\n" + X86.replace("$1", "$(ONE)").replace("# LLVM", "// LLVM"),
    "f.c": INLINE,
}


def for_x86(cc):
    return (gnu("gcc", "x86_64"), "") if cc == GCC else (cc, clang("x86_64")[1])


@both_compilers
@pytest.mark.parametrize("name", COMMENTED)
def test_llvm_mca_comments_mark_exactly_their_instructions(tmp_path, cc, name):
    write(tmp_path, COMMENTED)
    compiler, target = for_x86(cc)
    assert mca_cc(compiler, tmp_path, target, "-O2 -Werror -shared -o ours", name).stderr == ""
    assert region_bytes(tmp_path / "ours") == {"add": bytes.fromhex("83c001")}
    assert records(tmp_path / "ours")[0].origin == Origin.ASSEMBLY


@both_compilers
def test_comments_and_transparent_markers_share_a_file(tmp_path, cc):
    write(tmp_path, {"f.c": DOT + INLINE})
    compiler, target = for_x86(cc)
    assert mca_cc(compiler, tmp_path, target, "-O2 -shared f.c -o ours").stderr == ""
    assert sorted(record.name for record in records(tmp_path / "ours")) == ["add", "dot"]


@spread(both_compilers, pytest.mark.parametrize("name", ["f.s", "f.S"]))
def test_an_assembler_error_is_at_the_users_line(tmp_path, cc, name):
    write(tmp_path, {name: X86.replace("\tret", "\tbogus")})
    compiler, target = for_x86(cc)
    done = mca_cc(compiler, tmp_path, target, "-c", name, check=False)
    assert done.returncode == 1
    assert f"{name}:8:" in done.stderr and "mca-cc" not in done.stderr


def test_an_end_comment_with_no_begin_is_an_error(tmp_path):
    write(tmp_path, {"f.s": X86.replace("# LLVM-MCA-END", "# LLVM-MCA-END other")})
    done = mca_cc(gnu("gcc", "x86_64"), tmp_path, "-c f.s", check=False)
    assert done.returncode == 1
    assert "f.s:7" in done.stderr


MODULE = """\
@name = private constant [4 x i8] c"sum\\00"
declare void @llvm.mca.region.start(ptr)
declare void @llvm.mca.region.end()
define i32 @main(i32 %n) {
  %cell = alloca i32
  call void @llvm.mca.region.start(ptr @name)
  store volatile i32 %n, ptr %cell
  call void @llvm.mca.region.end()
  ret i32 0
}
"""


@spread(
    both_compilers,
    pytest.mark.parametrize("name", ["sum.ll", "sum.bc"]),
    pytest.mark.parametrize("architecture", ["x86_64", "aarch64"]),
)
def test_ir_that_calls_the_intrinsics_implies_llvmlite(tmp_path, cc, name, architecture):
    write(tmp_path, {"sum.ll": MODULE})
    run(need("llvm-as-22"), "sum.ll", cwd=tmp_path)
    compiler = gnu("gcc", architecture) if cc == GCC else cc
    target = "" if cc == GCC else clang(architecture)[1]
    assert mca_cc(compiler, tmp_path, target, "-O2", name, "-o ours").stderr == ""
    assert region_names(tmp_path / "ours") == ["sum"]
    if architecture == HOST:
        run(tmp_path / "ours")


def test_ir_without_the_intrinsics_is_clangs_to_compile(tmp_path):
    files = {"a.ll": "define i32 @f() {\n  ret i32 1\n}\n"}
    plain, ours = side_by_side(tmp_path, CLANG, ["-O2", "-c", "a.ll"], files)
    assert ours == plain


def test_invalid_ir_is_one_error(tmp_path):
    write(tmp_path, {"sum.ll": MODULE.replace("ret i32 0", "ret i64 0")})
    done = mca_cc(CLANG, tmp_path, "-c sum.ll", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("mca-cc: error: ") and "sum.ll" in done.stderr


def test_clangs_front_end_emits_the_intrinsics(tmp_path):
    write(tmp_path, {"dot.c": DOT})
    done = mca_cc(CLANG, tmp_path, LLVMLITE, "-S -emit-llvm dot.c -o -")
    assert "call void @llvm.mca.region.start(" in done.stdout


@pytest.mark.parametrize("options", ["-O0", "-O3 -march=x86-64-v3", "-O2 -fno-vectorize -fno-pic"])
def test_llvmlite_makes_clangs_code_of_an_unmarked_loop(tmp_path, options):
    write(tmp_path, {"dot.c": "".join(s for s in DOT.splitlines(True) if "mca" not in s)})
    mca_cc(CLANG, tmp_path, LLVMLITE, clang("x86_64")[1], options, "-c dot.c -o ours.o")
    run(*clang("x86_64"), *options.split(), "-mno-relax-all", "-c", "dot.c", cwd=tmp_path)
    assert sections(tmp_path / "ours.o")[".text"] == sections(tmp_path / "dot.o")[".text"]


@pytest.mark.parametrize(
    "flag", ["-falign-loops=64", "-ffunction-sections", "-flto=thin", "-fsanitize=address", "-m32"]
)
def test_llvmlite_refuses_by_name_what_it_cannot_honour(tmp_path, flag):
    write(tmp_path, {"dot.c": DOT})
    done = mca_cc(CLANG, tmp_path, LLVMLITE, flag, "-c dot.c", check=False)
    assert done.returncode == 2
    assert f"cannot honour {flag}." in done.stderr
    assert not (tmp_path / "dot.o").exists()


def test_llvmlite_needs_clang_for_c(tmp_path):
    write(tmp_path, {"dot.c": DOT})
    done = mca_cc(GCC, tmp_path, "-c dot.c", env={"MCA_BACKEND": "llvmlite"}, check=False)
    assert done.returncode == 2
    assert "needs clang's front end" in done.stderr


@spread(
    both_compilers,
    pytest.mark.parametrize(("first", "origin"), [("", Origin.TRANSPARENT), (FENCE, Origin.FENCE)]),
)
def test_preprocessed_source_keeps_the_kind_of_its_markers(tmp_path, cc, first, origin):
    write(tmp_path, {"dot.c": DOT})
    mca_cc(cc, tmp_path, first, "-E dot.c -o dot.i")
    mca_cc(cc, tmp_path, "" if first else FENCE, "-O2 -Werror -shared dot.i -o ours")
    assert [(r.name, r.origin) for r in records(tmp_path / "ours")] == [("dot", origin)]


def test_comments_that_cannot_become_labels_do_not_break_the_build(tmp_path):
    text = X86.replace("# LLVM-MCA-BEGIN", ".rept 2\n# LLVM-MCA-BEGIN").replace(
        "\tret", ".endr\nret"
    )
    plain, ours = side_by_side(tmp_path, gnu("gcc", "x86_64"), ["-c", "f.s"], {"f.s": text})
    assert ours._replace(stderr=b"") == plain
    assert ours.stderr.startswith(b"mca-cc: warning: f.s:5: ")
