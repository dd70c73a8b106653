"""OpenMP moves a marked loop into a function of its own."""

import pytest

import llvmplug
from tests.driver.support import both_compilers, mca_cc, with_libclang, write

LOOP = "for (long i = 0; i < n; i++)\n  y[i] += 2 * y[i + n];\n"
PRAGMA = '#pragma mca region("k")\n'
PARALLEL = "#pragma omp parallel for\n"
BODIES = {
    "pragma before": PRAGMA + PARALLEL + LOOP,
    "pragma inside": PARALLEL + "for (long j = 0; j < n; j++)\n" + PRAGMA + LOOP,
    "only with OpenMP": f"#ifdef _OPENMP\n{PRAGMA}{PARALLEL}#endif\n{LOOP}",
    "macros": f'__builtin_mca_region_start("k");\n{PARALLEL}{LOOP}__builtin_mca_region_end();\n',
}


@both_compilers
@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
@with_libclang
def test_the_region_is_the_loop_that_the_threads_run(tmp_path, cc, body):
    write(tmp_path, {"k.c": f"#include <mca.h>\nvoid f(float *y, long n) {{\n{body}}}\n"})
    assert mca_cc(cc, tmp_path, "-O2 -fopenmp -Wall -c k.c").stderr == ""
    report = llvmplug.analyze(tmp_path / "k.o")
    assert [(region.kind, "omp" in region.function) for region in report.regions] == [
        ("loop", True)
    ]
    assert not report.warnings
