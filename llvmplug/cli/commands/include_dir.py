"""Print the folder of mca.h, for use as: cc -g -I"$(mca include-dir)" ..."""

import argparse

from llvmplug.cli import console
from llvmplug.timing import TimingManager
from llvmplug.toolchain.header import include_dir


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(args: argparse.Namespace, timing: TimingManager) -> int:
    console.write(include_dir() + "\n")
    return console.DONE
