import json
import shutil
import zlib

import pytest

from llvmplug.timing import Interval, TraceTimingManager
from llvmplug.timing.records import Invocation, encode_record
from tests.tools import ROOT

VERSION_1 = ROOT / "tests" / "data" / "formats" / "build-1.mca-timing"


def record(start, invocation, *rows):
    """Each row is a path of names, its start within the invocation, its seconds and its detail."""
    trace = TraceTimingManager(clock=lambda: 0.0)
    trace.epoch = 1e9 + start
    for path, began, seconds, detail in rows:
        timer = trace.root_timer()
        for name in path.split("/") if path else ():
            timer = timer.nest(name)
        timer.record(Interval(seconds, start=began, detail=detail))
    return encode_record(trace, invocation)


def compilation(start, source, optimising):
    return record(
        start,
        Invocation("compile", (source,), "x.o", "clang", 0, "/p/build"),
        ("", 0, 3 + optimising, ""),
        ("Compile/Frontend", 0, 2, ""),
        ("Compile/Frontend/Source", 0, 1, "../a.h"),
        ("Compile/Frontend/Source/Source", 0, 0.5, "/p/b.h"),
        ("Compile/Frontend/InstantiateClass", 1, 0.25, "std::vector<int>"),
        ("Compile/Optimisation", 2, optimising, ""),
        ("Compile/Optimisation/GVNPass", 2, optimising / 2, "f"),
    )


@pytest.fixture
def build(tmp_path):
    """Two compilations side by side, of 4 and 6 seconds, and then a link of 1."""
    link = Invocation("link", ("x.o",), "app", "clang", 1, "/p/build")
    records = (
        compilation(0, "../a.c", 1),
        compilation(1, "../b.c", 3),
        record(7, link, ("", 0, 1, ""), ("Link", 0, 1, "")),
    )
    folder = tmp_path / "times"
    folder.mkdir()
    for number, data in enumerate(records):
        (folder / f"{number}.mca-timing").write_bytes(data)
    return folder


def merged(mca, *words):
    status, out, _ = mca("timing", *words, "--json")
    assert status == 0
    return {
        key: [tuple(row.values()) for row in value]
        if key != "warnings" and isinstance(value, list)
        else value
        for key, value in json.loads(out).items()
    }


def test_records_merge_into_rankings(mca, build):
    assert merged(mca, build) == {
        "schema": 1,
        "invocations": 3,
        "failures": 1,
        "elapsed": 8,
        "total": 11,
        "phases": [("Frontend", 4, 2), ("Optimisation", 4, 2), ("Link", 1, 1), ("Other", 2, 3)],
        "files": [("/p/b.c", 6, 1), ("/p/a.c", 4, 1)],
        "links": [("/p/build/app", 1, 1)],
        "headers": [("/p/a.h", 2, 2), ("/p/b.h", 1, 2)],
        "templates": [("std::vector<int>", 0.5, 2)],
        "passes": [("GVNPass", 2, 2)],
        "warnings": [],
    }
    text = mca("timing", build, "--top", "1")[1]
    assert "3 invocations (1 failed) took 11.00 s" in text
    assert "6.000  54.5%      1  /p/b.c" in text and "a.c" not in text


@pytest.mark.parametrize("most", [1000, 6])
def test_the_trace_has_a_track_for_each_job_that_ran_at_once(mca, build, monkeypatch, most):
    monkeypatch.setattr("llvmplug.views.build_times.MAX_TRACE_EVENTS", most)
    mca("timing", build, "--trace", build.parent / "build.json")
    events = json.loads((build.parent / "build.json").read_text())["traceEvents"]
    spans = [(e["name"], e["pid"], e["ts"] / 1e6, e["dur"] / 1e6) for e in events if e["ph"] == "X"]
    assert {("a.c", 1, 0, 4), ("b.c", 2, 1, 6), ("app", 1, 7, 1)} <= set(spans)
    assert len(spans) == min(most, 7 + 7 + 2)


def resealed(data, old, new):
    body = data.partition(b"\n")[2].replace(old, new)
    return b"mca-timing 1 %08x\n" % zlib.crc32(body) + body


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data[:-20], "cut short or corrupt"),
        (lambda data: data.replace(b"4000000", b"9000000"), "cut short or corrupt"),
        (lambda data: b"\x7fELF", "not a timing record"),
        (lambda data: data.replace(b"mca-timing 1", b"mca-timing 2"), "its version is 2"),
        (lambda data: resealed(data, b'"wall":4000000', b'"wall":"4"'), "malformed"),
        (lambda data: resealed(data, b'"GVNPass":500000', b'"GVNPass":NaN'), "malformed"),
    ],
)
def test_a_damaged_record_is_skipped_with_a_warning(mca, build, damage, reason):
    path = build / "0.mca-timing"
    path.write_bytes(damage(path.read_bytes()))
    status, out, err = mca("timing", build)
    assert status == 0 and out.startswith("2 invocations")
    assert f"warning: skipped {path}: " in err and reason in err


@pytest.mark.parametrize(
    ("name", "message"), [("", "no timing records"), ("nowhere", "cannot read")]
)
def test_a_folder_without_records_says_what_to_do(mca, tmp_path, name, message):
    status, _, err = mca("timing", tmp_path / name)
    assert status == 2 and message in err and "MCA_TIMING_DIR" in err


def test_a_record_of_version_1_stays_readable(mca, tmp_path):
    shutil.copy(VERSION_1, tmp_path)
    times = merged(mca, tmp_path, "--trace", tmp_path / ".trace")
    assert (times["files"], times["headers"][0]) == ([("/p/a.c", 4, 1)], ("/p/a.h", 1, 1))
    assert "GVNPass" in (tmp_path / ".trace").read_text()
