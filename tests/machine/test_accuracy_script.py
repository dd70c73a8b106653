"""scripts/accuracy, on timings made up so that its figures can be worked out."""

import sys

import pytest
from accuracy import kendall_tau

from tests.tools import ROOT, run


def test_kendalls_tau_allows_for_ties():
    assert kendall_tau([(1, 1), (2, 2), (3, 3)]) == 1
    assert kendall_tau([(1, 3), (2, 2), (3, 1)]) == -1
    # Five concordant pairs and one tie on one side: 5 / sqrt(5 * 6).
    assert kendall_tau([(1, 1), (1, 2), (2, 3), (3, 4)]) == pytest.approx(5 / 30**0.5)


def test_a_refused_block_counts_as_wholly_wrong(tmp_path):
    # An imul chain takes 3 cycles: errors of 0, 25% and 100%.
    path = tmp_path / "skylake-unrolled.csv"
    path.write_text("hex,cycles\n480fafda,3\n480fafc2,4\n48,1\n")
    output = run(sys.executable, ROOT / "scripts" / "accuracy", "--no-peer", path).stdout
    assert "| skylake-unrolled | mca | 3 | 41.67% |" in output
    assert "0.00 for 1.00: the bytes at offset 0" in output
