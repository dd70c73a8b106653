"""The section survives every way of linking, keeps no dead code, and changes nothing else."""

import pytest

from llvmplug import segments
from llvmplug.toolchain.header import include_dir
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
    spread,
    symbol_range,
    with_libclang,
    without_section,
    write,
)
from tests.tools import gnu, need, run

DEAD = DOT.partition("\n")[2].replace("dot", "dead").replace("+=", "^=")
LOCAL = DOT.replace("int dot", "static int local").replace('"dot"', '"local"') + (
    "void *nobody_calls(void) { return (void *)local; }\n"
)
SCALE = """\
#include <mca.h>
template <class T> __attribute__((noinline)) void scale(T *p, long n) {
  __builtin_mca_region_start("scale");
  for (long i = 0; i < n; i++)
    p[i] = p[i] * 3 + 1;
  __builtin_mca_region_end();
}
"""
FILES = {
    "dot.c": DOT + DEAD,
    "local.c": LOCAL,
    "main.c": MAIN,
    "scale.h": SCALE,
    "one.cpp": '#include "scale.h"\nvoid one(int *p, long n) { scale(p, n); }\n',
    "two.cpp": '#include "scale.h"\nint i[9]; float f[9];\n'
    "int main(int n, char **) { scale(i, n); scale(f, n); return i[0] - 1; }\n",
}
LINKERS = {"bfd": "ld.bfd", "gold": "ld.gold", "lld": "ld.lld-22"}
all_linkers = pytest.mark.parametrize("linker", LINKERS)


def use_linker(folder, linker):
    """Options that make either compiler use `linker`, which Debian may have only as ld.lld-22."""
    link = folder / f"ld.{linker}"
    if not link.exists():
        link.symlink_to(need(LINKERS[linker]))
    return f"-B{folder} -fuse-ld={linker} -Wl,--build-id=none"


@pytest.fixture(scope="module", params=[GCC, CLANG])
def built(request, tmp_path_factory):
    """A compiler, and a folder with objects from the wrapper; plain/ has the compiler's own."""
    cc, folder = request.param, tmp_path_factory.mktemp("objects")
    write(folder, FILES)
    (folder / "plain").mkdir()
    options = "-O2 -fPIC -ffunction-sections -c dot.c local.c main.c one.cpp two.cpp"
    mca_cc(cc, folder, options)
    sources = [word if word[0] == "-" else f"../{word}" for word in options.split()]
    run(need(cc), f"-I{include_dir()}", *sources, cwd=folder / "plain")
    for place in (folder, folder / "plain"):
        run(need("ar"), "rcs", "libdot.a", "dot.o", cwd=place)
    return cc, folder


def assert_regions_lie_in_their_functions(path):
    for record in records(path):
        begin, end = symbol_range(path, record.function)
        assert (record.begin, record.end) == (begin, end)
        assert record.spans
        assert all(begin <= low < high <= end for low, high in record.spans)


LINKS = {
    "PIE": ("-pie main.o dot.o", ["dead", "dot"]),
    "no PIE": ("-no-pie main.o dot.o", ["dead", "dot"]),
    "shared library": ("-shared dot.o", ["dead", "dot"]),
    "archive": ("main.o -L. -ldot", ["dead", "dot"]),
    "gc-sections": ("-Wl,--gc-sections main.o dot.o local.o", ["dot"]),
    "COMDAT": ("one.o two.o", ["scale", "scale"]),
    "COMDAT and gc-sections": ("-Wl,--gc-sections one.o two.o dot.o", ["scale", "scale"]),
}


@all_linkers
@pytest.mark.parametrize(("words", "names"), LINKS.values(), ids=LINKS)
def test_a_link_keeps_the_live_regions_and_adds_nothing_else(tmp_path, built, linker, words, names):
    cc, folder = built
    options = f"{use_linker(tmp_path, linker)} {words}"
    assert mca_cc(cc, folder, options, "-o", tmp_path / "ours").stderr == ""
    ours = without_section(tmp_path, (tmp_path / "ours").read_bytes())
    assert sorted(record.name for record in records(tmp_path / "ours")) == names
    assert_regions_lie_in_their_functions(tmp_path / "ours")
    if "-shared" not in words:
        run(tmp_path / "ours")
    run(need(cc), *options.split(), "-o", tmp_path / "ours", cwd=folder / "plain")
    assert ours == without_section(tmp_path, (tmp_path / "ours").read_bytes())


@all_linkers
def test_regions_survive_a_partial_link(tmp_path, built, linker):
    cc, folder = built
    options = use_linker(tmp_path, linker)
    mca_cc(cc, folder, options, "-r dot.o local.o -o", tmp_path / "both.o")
    mca_cc(cc, folder, options, "main.o", tmp_path / "both.o", "-o", tmp_path / "ours")
    assert region_names(tmp_path / "ours") == ["dead", "dot", "local"]
    assert_regions_lie_in_their_functions(tmp_path / "ours")


def test_gold_still_fails_a_link_that_has_an_error_of_its_own(tmp_path, built):
    cc, folder = built
    options = f"{use_linker(tmp_path, 'gold')} -Wl,--gc-sections main.o local.o"
    done = mca_cc(cc, folder, options, "-o", tmp_path / "ours", check=False)
    assert done.returncode == 1
    assert "undefined reference to 'dot'" in done.stderr and segments.SECTION not in done.stderr
    assert not (tmp_path / "ours").exists()


def test_a_stripped_program_still_knows_functions_and_lines(tmp_path, built):
    cc, folder = built
    mca_cc(cc, folder, "main.o dot.o -o", tmp_path / "ours")
    before = records(tmp_path / "ours")
    run(need("strip"), tmp_path / "ours")
    assert records(tmp_path / "ours") == before
    (dot,) = (record for record in before if record.name == "dot")
    assert (dot.function, dot.file[-5:], dot.line) == ("dot", "dot.c", 4)
    assert 6 in {line for _, _, line in dot.lines}


@both_compilers
@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
@pytest.mark.parametrize("markers", ["transparent", "fence"])
def test_a_cross_compiler_records_regions(tmp_path, cc, architecture, markers):
    write(tmp_path, FILES)
    linker = gnu("gcc", architecture)
    compiler, target = (linker, "") if cc == GCC else (cc, f"--target={architecture}-linux-gnu")
    done = mca_cc(compiler, tmp_path, target, f"--mca-markers={markers} -O2 dot.c main.c -o ours")
    assert done.stderr == ""
    assert region_names(tmp_path / "ours") == ["dead", "dot"]
    assert_regions_lie_in_their_functions(tmp_path / "ours")


LTO = {
    "gcc": (GCC, "-flto", "bfd"),
    "gcc with fat objects and gold": (GCC, "-flto -ffat-lto-objects", "gold"),
    "clang": (CLANG, "-flto", "lld"),
    "clang with GNU ld": (CLANG, "-flto", "bfd"),
    "ThinLTO": (CLANG, "-flto=thin", "lld"),
}
all_lto = pytest.mark.parametrize(("cc", "lto", "linker"), LTO.values(), ids=LTO)


def plain_program(tmp_path, cc, *options):
    """The program that the plain compiler makes of main.c and dot.c, with no markers."""
    folder = tmp_path / "plain"
    lines = (tmp_path / "dot.c").read_text().splitlines(True)
    write(folder, {"dot.c": "".join(line for line in lines if "mca" not in line), "main.c": MAIN})
    run(need(cc), *" ".join(options).split(), "main.c", "dot.c", "-o", "program", cwd=folder)
    return sections(folder / "program")


@spread(all_lto, pytest.mark.parametrize("text", [DOT, PRAGMA_DOT], ids=["macros", "pragma"]))
@with_libclang
def test_lto_finds_a_region_inlined_into_an_unmarked_file(tmp_path, cc, lto, linker, text):
    write(tmp_path, {"dot.c": text, "main.c": MAIN})
    link = use_linker(tmp_path, linker)
    assert mca_cc(cc, tmp_path, "-O2 -Wall -Werror", lto, "-c dot.c main.c").stderr == ""
    assert mca_cc(cc, tmp_path, "-O2", lto, link, "main.o dot.o -o ours").stderr == ""
    run(tmp_path / "ours")
    assert ("dot", "main", 4) in {(r.name, r.function, r.line) for r in records(tmp_path / "ours")}
    assert_regions_lie_in_their_functions(tmp_path / "ours")
    ours, plain = sections(tmp_path / "ours"), plain_program(tmp_path, cc, "-O2", lto, link)
    assert ours[".text"] == plain[".text"]
    assert ours.keys() - {segments.SECTION} == plain.keys()


@all_lto
def test_lto_in_one_call_and_stripped(tmp_path, cc, lto, linker):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    link = use_linker(tmp_path, linker)
    assert mca_cc(cc, tmp_path, "-O2 -s", lto, link, "main.c dot.c -o ours").stderr == ""
    run(tmp_path / "ours")
    assert {record.name for record in records(tmp_path / "ours")} == {"dot"}
    assert ".symtab" not in sections(tmp_path / "ours")


@spread(
    pytest.mark.parametrize(("cc", "lto", "linker"), [LTO["gcc"], LTO["ThinLTO"]]),
    pytest.mark.parametrize("debug", ["-g", "-g -gsplit-dwarf", "-g -gz"]),
)
def test_lto_keeps_the_debug_information_that_was_asked_for(tmp_path, cc, lto, linker, debug):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    mca_cc(cc, tmp_path, "-O2", lto, debug, "-c dot.c main.c")
    mca_cc(cc, tmp_path, "-O2", lto, debug, use_linker(tmp_path, linker), "main.o dot.o -o ours")
    assert {record.name for record in records(tmp_path / "ours")} == {"dot"}
    assert ".debug_line" in sections(tmp_path / "ours")


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_lto_follows_a_region_into_an_unmarked_member_of_an_archive(tmp_path, lto):
    caller = MAIN.replace("main", "__attribute__((noinline)) caller")
    main = "int caller(int, char **);\nint main(int n, char **v) { return caller(n, v); }\n"
    write(tmp_path, {"dot.c": DOT, "caller.c": caller, "main.c": main})
    mca_cc(CLANG, tmp_path, "-O2", lto, "-c dot.c caller.c main.c")
    run(need("llvm-ar-22"), "rcs", "libdot.a", "dot.o", "caller.o", cwd=tmp_path)
    done = mca_cc(
        CLANG, tmp_path, "-O2", lto, use_linker(tmp_path, "lld"), "main.o -L. -ldot -o ours"
    )
    assert done.stderr == ""
    assert "caller" in {record.function for record in records(tmp_path / "ours")}


@both_compilers
def test_lto_beside_an_ordinary_marked_object(tmp_path, cc):
    write(tmp_path, FILES)
    mca_cc(CXX[cc], tmp_path, "-O2 -g -c one.cpp")
    mca_cc(cc, tmp_path, "-O2 -flto -c dot.c main.c")
    mca_cc(cc, tmp_path, "-O2 -flto main.o dot.o one.o -o ours")
    assert sorted(record.name for record in records(tmp_path / "ours")) == ["dot", "scale"]
    assert ".debug_info" in sections(tmp_path / "ours")
