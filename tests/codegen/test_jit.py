import ctypes
import importlib.util
import sys

import pytest

import llvmplug
from tests.tools import missing, run

SOURCE = """import numba

@numba.njit(debug=True, boundscheck=False)
def dot(a, b):
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total

@numba.njit
def norm(a):
    return dot(a, a)

@numba.njit(parallel=True)
def scale(a):
    for i in numba.prange(len(a)):
        a[i] *= 3.0

@numba.njit(cache=True)
def cached(a):
    for i in range(len(a)):
        a[i] += 1.0
"""


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    if importlib.util.find_spec("numba") is None:
        missing("numba is not installed")
    path = tmp_path_factory.mktemp("numba") / "kernels.py"
    path.write_text("import numpy; ones = numpy.ones(64); " + SOURCE)
    spec = importlib.util.spec_from_file_location("kernels", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def code_of(region):
    return b"".join(bytes.fromhex(instruction.bytes) for instruction in region.instructions)


def is_in_memory(region, dispatcher):
    """Whether the region's bytes are where the JIT put the dispatcher's function."""
    (result,) = dispatcher.overloads.values()
    address = result.library.get_pointer_to_function(result.fndesc.mangled_name)
    return ctypes.string_at(
        address + region.instructions[0].address, len(code_of(region))
    ) == code_of(region)


def test_the_loop_is_the_one_in_memory_and_has_python_lines(kernels):
    kernels.dot(kernels.ones, kernels.ones)
    (region,) = llvmplug.analyze(kernels.dot).regions
    assert (region.name, region.kind) == ("dot", "loop")
    assert is_in_memory(region, kernels.dot)
    sources = {(each.source.file, each.source.line) for each in region.instructions if each.source}
    assert (kernels.__file__, 7) in sources


def test_a_callee_that_is_not_inlined_is_reported_as_it_runs(kernels):
    kernels.norm(kernels.ones)
    (region,) = llvmplug.analyze(kernels.norm).regions
    assert is_in_memory(region, kernels.dot)


def test_a_parallel_loop_is_found_in_its_kernel(kernels):
    kernels.scale.compile("(float64[::1],)")
    leading = llvmplug.analyze(kernels.scale).regions
    assert any(
        i.text.startswith(("vmulp", "mulp", "fmul")) for r in leading for i in r.instructions
    )


def test_code_from_numbas_cache_gives_the_same_loop(kernels):
    script = """import kernels, llvmplug
kernels.cached(kernels.ones)
print(len(kernels.cached.stats.cache_hits))
print([each.bytes for each in llvmplug.analyze(kernels.cached).regions[0].instructions])"""
    folder = kernels.__file__.removesuffix("kernels.py")
    cold, warm = (run(sys.executable, "-c", script, cwd=folder).stdout.split("\n") for _ in "12")
    assert (cold[0], warm[0]) == ("0", "1")
    assert cold[1] == warm[1] != "[]"


def test_a_function_that_was_never_called_says_what_to_do(kernels):
    with pytest.raises(llvmplug.McaError, match="Call it once"):
        llvmplug.analyze(kernels.numba.njit(lambda x: x))
