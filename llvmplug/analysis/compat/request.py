"""What can be asked of an llvm-mca report."""

from dataclasses import dataclass, field
from enum import Enum, Flag, auto

from llvmplug.machine.simulation import Settings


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


@dataclass(frozen=True)
class Request:
    """The views to make, and how to simulate for them."""

    views: View = View.DEFAULT
    settings: Settings = field(default_factory=Settings)
    timeline_iterations: int = 10
    # 0 for no limit.
    timeline_cycles: int = 80
    give_up: Unsupported = Unsupported.EVERYTHING
