"""--mca-timing, its options, the records of a build, and a manager that is handed in."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import llvmplug
from llvmplug.timing import TimingManager
from llvmplug.timing.records import decode_record
from tests.driver.support import (
    CLANG,
    CXX,
    DOT,
    GCC,
    MAIN,
    both_compilers,
    mca_cc,
    side_by_side,
    write,
)
from tests.tools import need

HEAVY = "#include <map>\nint f(std::map<int, int> &m) { int unused; return m[1] + m.erase(2); }\n"
PHASES = {"Frontend", "Optimisation", "Codegen", "Link"}


def trace_names(path):
    return {event["name"] for event in json.loads(path.read_text())["traceEvents"]}


@pytest.mark.parametrize(
    ("cc", "route", "more"),
    [
        (CLANG, "", {"InstCombinePass", "Regions"}),
        (GCC, "", {"Assembly", "Regions"}),
        (GCC, "--mca-markers=fence", {"Lowering", "Assembly"}),
        (CLANG, "--mca-backend=llvmlite", {"Lowering", "Assembly", "InstCombinePass"}),
    ],
)
def test_a_trace_shows_every_phase_and_the_compilers_passes(tmp_path, cc, route, more):
    write(tmp_path, {"dot.c": DOT, "main.c": MAIN})
    timing = "--mca-timing=trace --mca-timing-out=trace.json"
    assert mca_cc(cc, tmp_path, route, timing, "-O3 dot.c main.c -o ours").stderr == ""
    assert trace_names(tmp_path / "trace.json") >= PHASES | more


def test_the_text_report_follows_the_warnings_on_standard_error(tmp_path):
    write(tmp_path, {"a.cpp": HEAVY})
    done = mca_cc(CXX[GCC], tmp_path, "-O2 -Wall -c a.cpp", env={"MCA_TIMING": "text"})
    warnings, _, report = done.stderr.partition("Execution time report")
    assert warnings.count("-Wunused-variable") == 1
    assert "Time variable" not in done.stderr
    assert report.index("  Compile") < report.index("    Frontend") < report.index("      parser")


def test_the_json_report_has_both_displays(tmp_path):
    write(tmp_path, {"main.c": MAIN})
    tree, flat = (
        json.loads(mca_cc(CLANG, tmp_path, "--mca-timing=json", display, "-c main.c").stderr)
        for display in ("", "--mca-timing-display=list")
    )
    assert "Frontend" in [row["name"] for row in tree["timers"][0]["children"]]
    assert "Frontend" in [row["name"] for row in flat["timers"]]


@both_compilers
def test_a_record_changes_neither_files_nor_messages(tmp_path, cc):
    files = {"a.c": "int f(void) { int unused; return 0; }\n", "data.s": ".data\n"}
    words = ["-O2", "-Wall", "-c", "a.c", "data.s"]
    plain, ours = side_by_side(tmp_path, cc, words, files, env={"MCA_TIMING_DIR": tmp_path / "t"})
    assert ours == plain
    assert len(list((tmp_path / "t").iterdir())) == 1


def test_each_call_of_a_parallel_build_leaves_one_record(tmp_path):
    write(tmp_path, {"a.cpp": HEAVY, "dot.c": DOT, "main.c": MAIN, "bad.c": "?"})
    variables = {"MCA_TIMING_DIR": tmp_path / "times"}

    def call(words):
        return mca_cc(CLANG, tmp_path, words, env=variables, check=False)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(call, ["-O2 -c a.cpp", "-O2 -c dot.c", "-c main.c", "-c bad.c"]))
    call("main.o dot.o -o program")
    found = [decode_record(path.read_bytes()) for path in (tmp_path / "times").iterdir()]
    by_output = {record.invocation.output: record for record in found}
    assert sorted(by_output) == ["a.o", "bad.o", "dot.o", "main.o", "program"] and len(found) == 5
    assert by_output["bad.o"].invocation.status == 1
    assert by_output["program"].invocation.kind == "link"
    assert set(by_output["program"].phases) == {"Link"}
    heavy = by_output["a.o"]
    assert any(header.endswith("/map") for header in heavy.headers)
    assert any(template.startswith("std::map<int, int>") for template in heavy.templates)
    assert "InstCombinePass" in heavy.passes


def test_timing_that_cannot_be_written_does_not_fail_the_build(tmp_path):
    write(tmp_path, {"main.c": MAIN})
    done = mca_cc(GCC, tmp_path, "-c main.c", env={"MCA_TIMING_DIR": tmp_path / "main.c" / "t"})
    assert "warning: cannot write timing" in done.stderr


def test_a_back_end_that_is_handed_in_receives_clangs_passes(tmp_path):
    class Paths(TimingManager):
        def __init__(self):
            self.seen = set()

        def root(self):
            return ()

        def nest(self, parent, id, name):
            return (*parent, name())

        def start(self, handle):
            pass

        def stop(self, handle):
            self.seen.add(handle)

        def record(self, handle, interval):
            self.seen.add(handle)

    write(tmp_path, {"dot.c": DOT})
    timing = Paths()
    words = [f"--mca-cc={need(CLANG)}", "-O3", "-c", tmp_path / "dot.c", "-o", tmp_path / "dot.o"]
    with timing.scope("Mine"):
        assert llvmplug.cc(words, timing=timing) == 0
    assert ("Mine", "Compile", "Optimisation", "InstCombinePass") in timing.seen
