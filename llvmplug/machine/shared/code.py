"""Written by scripts/generate-shared. runtime/python/code.c explains each name."""

# fmt: off

from enum import IntFlag


class Want(IntFlag):
    TOTAL = 1
    STEADY = 2
    TIMINGS = 4
    DEPENDENCIES = 8
    PRESSURE = 16
    EVERY_CYCLE = 32
    STATISTICS = 64
    BOTTLENECKS = 128
