import pytest

from llvmplug.toolchain.libclang import LibclangMissing, parse
from tests.tools import missing


@pytest.fixture(scope="session")
def libclang():
    """Pragmas and `mca check` need the system's libclang."""
    try:
        parse("empty.c", [], {"empty.c": b""})
    except LibclangMissing:
        missing("libclang is not installed")
