"""Written by scripts/generate-shared. runtime/sim/observe/records.h explains each name."""

# fmt: off

from enum import IntEnum

from llvmplug.machine.shared import Structure


class Delay(IntEnum):
    NOTHING = 0
    FRONT_END = 1
    WIDTH = 2
    WINDOW = 3


class Wait(IntEnum):
    NOTHING = 0
    REGISTER = 1
    MEMORY = 2
    PORT = 3


LIFETIME = Structure(
    "qqqqqqqq",
    "dispatched ready issued executed retired delay wait blocker",
)


class LinkCause(IntEnum):
    REGISTER = 1
    MEMORY = 2
    RESOURCE = 3
