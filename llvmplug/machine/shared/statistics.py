"""Written by scripts/generate-shared. runtime/sim/observe/statistics.h explains each name."""

# fmt: off

from enum import IntEnum

from llvmplug.machine.shared import Structure


class Stall(IntEnum):
    REGISTER_FILE = 0
    REORDER_BUFFER = 1
    SCHEDULER = 2
    LOAD_QUEUE = 3
    STORE_QUEUE = 4
    GROUP = 5


FULLNESS = Structure(
    "qqqq",
    "most sum entries since",
)


class Buffer(IntEnum):
    REORDER = 0
    LOADS = 1
    STORES = 2
    RESOURCES = 3


FILE_USE = Structure(
    "qqqqqqqqq",
    "mappings most_mappings moves eliminated_moves zero_moves most_eliminated live "
    "last_move_cycle eliminated_then",
)
