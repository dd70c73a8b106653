"""What can be asked of an llvm-mca report."""

from enum import Enum, Flag, auto
from typing import NamedTuple

from llvmplug.machine.simulation import Settings

TIMELINE_ITERATIONS = 10
TIMELINE_CYCLES = 80


class View(Flag):
    """The parts of the report, and the optional columns of its instruction table."""

    SUMMARY = auto()
    BOTTLENECKS = auto()
    INSTRUCTION_INFO = auto()
    DISPATCH = auto()
    SCHEDULER = auto()
    RETIRE = auto()
    REGISTER_FILES = auto()
    RESOURCE_PRESSURE = auto()
    TIMELINE = auto()
    ENCODINGS = auto()
    BARRIERS = auto()
    # The model's own figures in place of a simulation; FULL_TABLES adds columns to them.
    TABLES = auto()
    FULL_TABLES = auto()

    DEFAULT = SUMMARY | INSTRUCTION_INFO | RESOURCE_PRESSURE
    STATISTICS = DISPATCH | SCHEDULER | RETIRE | REGISTER_FILES
    ALL = DEFAULT | STATISTICS | BOTTLENECKS | TIMELINE
    OUT_OF_ORDER_ONLY = BOTTLENECKS | RETIRE


class Unsupported(Enum):
    """What to give up when the model has no data for an instruction."""

    EVERYTHING = auto()
    REGION = auto()
    INSTRUCTION = auto()


class Request(NamedTuple):
    """The views to make, and how to simulate for them."""

    views: View
    settings: Settings
    timeline_iterations: int = TIMELINE_ITERATIONS
    # 0 for no limit.
    timeline_cycles: int = TIMELINE_CYCLES
    give_up: Unsupported = Unsupported.EVERYTHING
