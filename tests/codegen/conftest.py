import pytest


@pytest.fixture(autouse=True)
def verify_symbol_tables(monkeypatch):
    monkeypatch.setenv("MCA_VERIFY", "1")
