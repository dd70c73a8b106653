import json
import re

import pytest

from llvmplug.timing import DefaultTimingManager, record_clang_trace, record_gcc_report
from llvmplug.timing.llvm import record_llvm_report
from tests.tools import HOST, clang, gnu, run

SOURCE = '#include <stdio.h>\nint f(int n) { int unused; while (n--) puts(""); return 0; }\n'


def phases(timing):
    return {row.name: row for row in timing.total().children}


def test_clangs_passes_sit_right_under_their_phases(tmp_path):
    trace = tmp_path / "a.json"
    flags = ["-O2", "-c", "-xc", "-", f"-ftime-trace={trace}", "-ftime-trace-granularity=0"]
    run(*clang(HOST), *flags, "-o", tmp_path / "a.o", input=SOURCE)
    timing = DefaultTimingManager()
    record_clang_trace(timing.root_timer(), trace.read_bytes())
    rows = phases(timing)
    names = {name: [child.name for child in row.children] for name, row in rows.items()}
    assert "Source" in names["Frontend"]
    assert "InstCombinePass" in names["Optimisation"]
    assert "Greedy Register Allocator" in names["Codegen"]
    entries = json.loads(trace.read_text())["traceEvents"]
    (optimiser,) = (entry["dur"] for entry in entries if entry["name"] == "Optimizer")
    assert rows["Optimisation"].wall == pytest.approx(optimiser / 1e6, abs=2e-6)


@pytest.mark.parametrize(
    "text", ["", "[]", '{"traceEvents": [{"ph": "e"}]}', "[" * 100_000], ids=len
)
def test_a_damaged_clang_trace_records_nothing(text):
    timing = DefaultTimingManager()
    with pytest.raises(ValueError, match="not a trace"):
        record_clang_trace(timing.root_timer(), text)
    assert not phases(timing)


def test_gccs_report_is_taken_out_of_its_warnings(tmp_path):
    command = [gnu("gcc", HOST), "-O2", "-Wall", "-c", "-xc", "-", "-o", tmp_path / "a.o"]
    plain, timed = (run(*command, *extra, input=SOURCE).stderr for extra in ([], ["-ftime-report"]))
    timing = DefaultTimingManager()
    assert "unused" in plain
    assert record_gcc_report(timing.root_timer(), timed) == plain
    assert list(phases(timing)) == ["Frontend", "Optimisation", "Codegen"]


@pytest.mark.parametrize("wall_only", [False, True], ids=["gcc 12", "gcc 15"])
def test_gccs_flat_rows_are_put_under_phases(wall_only):
    table = """
Time variable                                   usr           sys          wall           GGC
 phase parsing                      :   9.00 ( 66%)   9.00 ( 74%)   0.80 ( 69%)    31M ( 74%)
 phase opt and generate             :   9.00 ( 28%)   9.00 ( 17%)   0.30 ( 22%)  5627k ( 13%)
 |name lookup                       :   9.00 ( 15%)   9.00 ( 17%)   0.17 ( 15%)  1903k (  4%)
 parser (global)                    :   9.00 ( 17%)   9.00 ( 22%)   0.28 ( 24%)    13M ( 31%)
 tree VRP                           :   9.00 (  2%)   9.00 (  0%)   0.05 (  1%)    66k (  0%)
 integrated RA                      :   9.00 (  2%)   9.00 (  0%)   0.10 (  0%)   227k (  1%)
 TOTAL                              :   0.53          0.58          1.16           42M
"""
    timing = DefaultTimingManager()
    record_gcc_report(
        timing.root_timer(), re.sub(r"9\.00 \(.*?\)", "", table) if wall_only else table
    )
    assert [
        (r.name, round(r.wall, 2), [c[:2] for c in r.children]) for r in phases(timing).values()
    ] == [
        ("Frontend", 0.8, [("parser (global)", 0.28)]),
        ("Optimisation", 0.2, [("tree VRP", 0.05)]),
        ("Codegen", 0.1, [("integrated RA", 0.1)]),
    ]


def test_llvmlites_doubled_rows_count_once_and_numbered_runs_add_up():
    rule = "===" + "-" * 73 + "===\n"
    row = "   0.0000 (  0.0%)   0.0008 ( 11.6%)   {} ( 23.7%)  {}\n".format
    report = f"{rule}   Pass execution timing report\n{rule}" + row(0.25, "DSEPass") * 2
    report += row(0.5, "Sink") + row(0.25, "Sink #2") + row(1.25, "Total")
    report += f"{rule}   Analysis execution timing report\n{rule}" + row(0.125, "LoopAnalysis")
    timing = DefaultTimingManager()
    record_llvm_report(timing.root_timer(), report)
    walls = {name: row.wall for name, row in phases(timing).items()}
    assert walls == {"Sink": 0.75, "DSEPass": 0.25, "(A) LoopAnalysis": 0.125}
