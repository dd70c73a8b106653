"""The recipes of docs/build-systems.md, run on a small project in C and C++."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.driver.support import (
    CLANG,
    CXX,
    DOT,
    GCC,
    MAIN,
    environment,
    mca_cc,
    region_names,
    spread,
    with_libclang,
    wrapped,
    write,
)
from tests.tools import ROOT, need, product, run

RECIPES = dict(
    re.findall(
        r"^## (.*?)\n.*?```sh\n(.*?)```", (ROOT / "docs/build-systems.md").read_text(), re.M | re.S
    )
)
MAKEFILE = """\
CFLAGS = -O2 -Wall -Werror -MMD -MP
CXXFLAGS = $(CFLAGS)
app: main.o dot.o sum.o
\t$(CXX) -o $@ $^
"""
PROJECT = {
    "main.c": MAIN,
    "dot.c": DOT,
    "sum.cpp": """\
#include <mca.h>
long sum(const int *p, int n) {
  long total = 0;
#pragma mca region("sum")
  for (int i = 0; i < n; i++)
    total += p[i];
  return total;
}
""",
    "Makefile": MAKEFILE,
    "Makefile.in": "CC = @CC@\nCXX = @CXX@\n" + MAKEFILE,
    "configure.ac": "AC_INIT([app], [1])\nAC_PROG_CC\nAC_PROG_CXX\n"
    "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(app C CXX)\n"
    "add_library(dot STATIC dot.c)\nadd_executable(app main.c sum.cpp)\n"
    "target_link_libraries(app dot)\n",
    "meson.build": "project('app', 'c', 'cpp', default_options: ['werror=true'])\n"
    "executable('app', 'main.c', 'dot.c', 'sum.cpp')\n",
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='app', ext_modules=[Extension('app', ['main.c', 'dot.c', 'sum.cpp'])])\n",
}
TOOLS = {"CMake": "cmake ninja", "Meson": "meson ninja", "Autoconf": "autoconf", "ccache": "ccache"}


def follow(folder, recipe, **variables):
    shutil.rmtree(folder, ignore_errors=True)
    write(folder, PROJECT)
    if "configure" in recipe:
        run(need("autoconf"), cwd=folder)
    path = f"{Path(product('mca')).parent}:{os.environ['PATH']}"
    env = environment(PATH=path, CCACHE_DIR=folder.parent / "cache", **variables)
    return run("sh", "-ec", recipe, cwd=folder, env=env)


def tree(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


@spread(
    pytest.mark.parametrize("cc", [GCC, CLANG]),
    pytest.mark.parametrize("title", [title for title in RECIPES if "Timing" not in title]),
)
@with_libclang
def test_a_recipe_builds_and_analyses_both_regions(tmp_path, cc, title):
    for tool in ("make", CXX[cc], *TOOLS.get(title, "").split()):
        need(tool)
    recipe = RECIPES[title].replace("mca analyze", "mca analyze --json >report.json")
    done = follow(tmp_path / "project", recipe, MCA_CC=need(cc))
    assert "mca-c" not in "".join(line for line in done.stderr.splitlines() if "warning" in line)
    regions = json.loads((tmp_path / "project/report.json").read_text())["regions"]
    assert {(region["name"], region["kind"]) for region in regions} == {
        ("dot", "loop"),
        ("sum", "loop"),
    }


def test_gccs_archiver_is_reached_under_our_prefix():
    done = run(need(product("mca-gcc-ar")), "--version", env=environment(MCA_CC=need(GCC)))
    assert done.stdout == run(need("gcc-ar"), "--version").stdout


def test_cmake_archives_lto_objects_and_the_regions_reach_the_program(tmp_path):
    need(product("mca-llvm-ar"))
    recipe = RECIPES["CMake"].replace("-G", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -G")
    follow(tmp_path / "project", recipe, MCA_CC=need(CLANG))
    assert "dot" in region_names(tmp_path / "project/build/app")


def test_the_module_scanner_sees_the_real_compiler_and_finds_mca_h(tmp_path):
    need("clang-scan-deps-22")
    write(tmp_path, {"a.cpp": "module;\n#include <stddef.h>\n#include <mca.h>\nexport module a;\n"})
    compile_ = [*wrapped(CXX[CLANG]), "-std=c++20", "-c", "a.cpp", "-o", "a.o"]
    scanner = need(product("mca-clang-scan-deps"))
    done = run(scanner, "-format=p1689", "--", *compile_, cwd=tmp_path, env=environment())
    assert json.loads(done.stdout)["rules"][0]["provides"][0]["logical-name"] == "a"


@with_libclang
def test_make_leaves_the_files_that_the_plain_compiler_would(tmp_path):
    folder = tmp_path / "project"
    header = run(product("mca"), "include-dir").stdout.strip()
    follow(folder, "make -j4 CC=gcc CXX='g++ -Wno-unknown-pragmas'", CPATH=header)
    plain = {name: path.read_bytes() for name, path in tree(folder).items()}
    follow(folder, "make -j4 CC=mca-cc CXX=mca-c++", MCA_CC=need(GCC))
    ours = {name: path.read_bytes() for name, path in tree(folder).items()}
    assert ours.keys() == plain.keys()
    assert {name for name in ours if ours[name] != plain[name]} == {"dot.o", "sum.o", "app"}


@with_libclang
def test_the_timing_recipe_ranks_the_files_and_the_link(tmp_path):
    done = follow(tmp_path / "project", RECIPES["Timing a whole build"], MCA_CC=need(CLANG))
    report = done.stdout.partition("-o app")[2]
    assert all(name in report for name in ("main.c", "dot.c", "sum.cpp", "app"))
    assert json.loads((tmp_path / "project/build.json").read_text())["traceEvents"]


@pytest.mark.parametrize("words", ["-c dot.c -o out", "dot.c main.c -o out"])
def test_the_report_option_prints_what_analyze_would(tmp_path, words):
    write(tmp_path, PROJECT)
    done = mca_cc(GCC, tmp_path, "--mca-report -O2", words)
    expected = run(product("mca"), "analyze", "out", cwd=tmp_path, env=environment())
    assert done.stdout == expected.stdout


def test_the_report_option_does_not_fail_a_file_without_regions(tmp_path):
    write(tmp_path, PROJECT)
    done = mca_cc(GCC, tmp_path, "--mca-report -c main.c")
    assert done.stdout == ""
    assert done.stderr.startswith("mca-cc: warning: --mca-report: main.o has no ")
