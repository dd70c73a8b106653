import pytest

from llvmplug.cli.mca import main


@pytest.fixture
def mca(capsys, monkeypatch):
    """Runs `mca` in this process, and gives its status, output and diagnostics."""
    monkeypatch.delenv("COLUMNS", raising=False)

    def mca(*words):
        status = main([str(word) for word in words])
        return (status, *capsys.readouterr())

    return mca
