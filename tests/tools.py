"""Finding the outside programs that tests compare with or build with."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
HOST = {"AMD64": "x86_64", "arm64": "aarch64"}.get(platform.machine(), platform.machine())


def missing(reason):
    """Skip the test, or fail it in CI, where everything is installed."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def need(program):
    """The path of `program`."""
    return shutil.which(program) or missing(f"{program} is not installed")


def gnu(tool, architecture):
    """The path of a GNU tool (gcc, g++, as, objcopy, strip) for `architecture`, on any host."""
    return need(tool if architecture == HOST else f"{architecture}-linux-gnu-{tool}")


def clang(architecture, cxx=False):
    """The start of a clang 22 command for `architecture`, on any host."""
    return [need("clang++-22" if cxx else "clang-22"), f"--target={architecture}-linux-gnu"]


def product(name):
    """The path of one of our commands: mca, mca-cc, mca-c++ or mca-compat."""
    return str(Path(sys.executable).parent / name)


def run(*command, check=True, **options):
    """Run a command and capture its text. With `check`, a failure shows its standard error."""
    options.setdefault("text", True)
    options.setdefault("timeout", 300)
    done = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stderr}"
    return done
