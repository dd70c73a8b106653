"""Written by scripts/generate-shared. runtime/sim/observe/bottlenecks.h explains each name."""

# fmt: off

from llvmplug.machine.shared import Structure

PRESSED_CYCLES = Structure(
    "qqqqqq",
    "pressure resources data registers memory stalls",
)

WAIT_LINK = Structure(
    "qqqQqqq",
    "producer consumer cause subject cost frequency previous",
)
