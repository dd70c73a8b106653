"""The committed tables are what their generators write."""

import zlib
from pathlib import Path

import pytest
from tables import common, cpu_list, models, tuned
from tables.tuning_files import fingerprint, tuned_cpus

from llvmplug.machine.tables import DATA_DIR, Table
from tests.tools import missing, need


@pytest.mark.parametrize("name", tuned_cpus())
def test_each_tuned_table_was_made_from_todays_file(name):
    tuning = tuned_cpus()[name]
    table = Table(tuning["architecture"], "tuned", f"{name}.bin")
    assert table.array("source") == fingerprint(tuning), "run scripts/generate-tables --only tuned"
    assert tuning["sources"]


def test_models_are_generated_reproducibly(tmp_path, monkeypatch):
    need("llvm-config-22")
    need("c++")
    if not Path("/usr/include/llvm-22").exists():
        missing("llvm-22-dev is not installed")
    monkeypatch.setattr(common, "DATA_DIR", str(tmp_path))
    for architecture in common.TRIPLES:
        models.generate(architecture)
    for name in ("skylake", "cortex-a72"):
        tuned.generate(name)
    cpu_list.generate()
    written = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.bin")]
    assert len(written) > 40
    for path in written:
        fresh, committed = (
            zlib.decompress((root / path).read_bytes()) for root in (tmp_path, Path(DATA_DIR))
        )
        assert fresh == committed, path
