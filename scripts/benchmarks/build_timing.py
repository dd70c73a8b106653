"""`mca timing` on a large build, whose records are copies of one real C++ compilation's."""

import os
from collections.abc import Iterator

from benchmarks.harness import Bench, Row

_SOURCE = """#include <algorithm>
#include <map>
#include <vector>
int f(std::vector<int> &v) {
  std::map<int, int> counts;
  for (int x : v) counts[x]++;
  std::sort(v.begin(), v.end());
  return counts.size();
}
"""


def run(bench: Bench) -> Iterator[Row]:
    (bench.folder / "a.cpp").write_text(_SOURCE)
    folder, records = bench.folder / "times", 200 if bench.quick else 10_000
    command = [bench.program("mca-c++"), f"--mca-cc={bench.program('clang++-22')}", "-O2", "-c"]
    settings = {"MCA_TIMING_DIR": str(folder)}
    bench.measure([*command, "a.cpp"], repeat=1, env=settings, cwd=bench.folder)
    (record,) = folder.iterdir()
    for number in range(1, records):
        os.link(record, folder / f"{number}{record.suffix}")
    case = f"`mca timing` on {records:,} records of {record.stat().st_size // 1000} kB"
    merge = [bench.program("mca"), "timing", str(folder)]
    report = bench.measure(merge, repeat=1)
    yield Row(case, report, "", f"{report.cpu:.1f} s", "under 10 s", report.cpu < 10)
    traced = bench.measure([*merge, "--trace", bench.folder / "build.json"], repeat=1)
    yield Row(f"{case}, with `--trace`", traced, "", f"{traced.cpu:.1f} s")
