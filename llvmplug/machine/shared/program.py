"""Written by scripts/generate-shared. runtime/sim/program.h explains each name."""

# fmt: off

from enum import IntEnum, IntFlag

from llvmplug.machine.shared import Structure


class Limit(IntFlag):
    NONE = 0
    FRONT_END = 1
    WIDTH = 2
    PORTS = 4
    REGISTERS = 8
    MEMORY = 16
    WINDOW = 32


class Given(IntEnum):
    NOT = 0
    BY_COMMENT = 1
    BY_TEXT = 2
    BY_FLOW = 3


ALTERNATE_PORTS = 1073741824

BOUND_PORTS = 16

BUS_PORTS = 8


class NoteFlag(IntFlag):
    ZERO_IDIOM = 256
    ELIMINATED = 512
    FUSED_WITH_NEXT = 1024
    FAILED_FORWARDING = 2048
    ASSUMED_NO_ALIAS = 4096
    GUESSED = 8192


NOTE = Structure(
    "iiii",
    "timing flags micro_ops latency",
)
