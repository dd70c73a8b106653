"""The examples on the manual's pages about timing, llvmlite and diff, run as a reader would."""

import re
import sys

import pytest

import llvmplug
from tests.test_manual import blocks, checkout  # noqa: F401 - a fixture
from tests.tools import need, run

EXAMPLES = [
    pytest.param(code, shown, id=f"{page}-{number}")
    for page in ("timing.md", "llvmlite.md")
    for number, (code, shown) in enumerate(
        zip(blocks(page, "python"), blocks(page, "text"), strict=True)
    )
]


def without_figures(text):
    return {re.sub(r"[\d.]+|\( *[\d.]+%\)| +", "", line) for line in text.splitlines()}


@pytest.mark.parametrize(("code", "shown"), EXAMPLES)
def test_a_python_example_prints_the_rows_shown(code, shown, tmp_path):
    if "clang-22" in code:
        need("clang-22")
    (tmp_path / "example.py").write_text(code)
    printed = run(sys.executable, "example.py", cwd=tmp_path).stdout
    assert without_figures(shown) - {""} <= without_figures(printed), printed


@pytest.mark.parametrize(
    ("page", "expected"), [("timing.md", "Slowest links"), ("diff.md", "x faster")]
)
def test_the_commands_run(page, expected, checkout):  # noqa: F811
    assert expected in run("bash", "-ec", "".join(blocks(page, "sh")), **checkout).stdout


def test_the_intrinsics_example_gives_a_loop_bound_by_its_chain(checkout):  # noqa: F811
    assert "Lowering" in run(sys.executable, "examples/intrinsics.py", "a.o", **checkout).stdout
    (region,) = llvmplug.analyze(checkout["cwd"] / "a.o").regions
    assert (region.name, region.kind, region.bottleneck.kind) == ("horner", "loop", "dependency")
