"""How writing and reading regions grows with an object's sections, each a marked function."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks._in_process import mean_time
from benchmarks.harness import Bench, BenchmarkError, Row, within
from llvmplug.binary.markers import pair_markers
from llvmplug.binary.recording import DebugBuild, add_regions
from llvmplug.binary.regions import read_regions
from llvmplug.toolchain.header import include_dir

_FUNCTION = """void f{0}(int *p) {{
  __builtin_mca_region_start("r{0}");
  *p = {0};
  __builtin_mca_region_end();
}}
"""


def _compile(bench: Bench, functions: int) -> Path:
    text = "#include <mca.h>\n" + "".join(map(_FUNCTION.format, range(functions)))
    (bench.folder / "a.c").write_text(text)
    flags = ["-g", "-ffunction-sections", "-I", include_dir(), "-c", "a.c"]
    subprocess.run([bench.program("clang-22"), *flags], cwd=bench.folder, check=True)
    return bench.folder / "a.o"


def _write(plain: Path, marked: Path) -> None:
    debug = DebugBuild(str(plain))
    marked.write_bytes(add_regions(plain.read_bytes(), debug, pair_markers(debug.markers())[0])[0])


def _read(marked: Path, functions: int) -> None:
    found = len(read_regions(marked).regions)
    if found != functions:
        raise BenchmarkError(f"{found} regions of {functions} were read back")


def run(bench: Bench) -> Iterator[Row]:
    large = 2_000 if bench.quick else 70_000
    marked = bench.folder / "marked.o"
    times = []
    for functions, repeat in ((large // 10, 3), (large, 1)):
        write = partial(_write, _compile(bench, functions), marked)
        read = partial(_read, marked, functions)
        times.append([mean_time(write, repeat), mean_time(read, repeat)])
    for job, smaller, larger in zip(("Recording", "Reading"), *times, strict=True):
        case = f"{job} a region in each of {large:,} sections, beside a tenth as many"
        yield within(case, larger, smaller, at_most=12)
