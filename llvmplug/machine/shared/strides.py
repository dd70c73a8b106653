"""Written by scripts/generate-shared. runtime/explain/strides.h explains each name."""

# fmt: off

from enum import IntEnum


class Habit(IntEnum):
    NONE = 0
    INTEGER_MOVE = 1
    MEMORY_ADD = 2
    UNSEEN_CALL = 3
