"""Written by scripts/generate-shared. runtime/flow/graph.h explains each name."""

# fmt: off

from llvmplug.machine.shared import Structure

BLOCK = Structure(
    "QQQQQQQQQQQ",
    "begin end last flow first_edge end_edge loop instructions orphan part calls",
)

LOOP = Structure(
    "QQQQ",
    "header parent first_member end_member",
)

CALL = Structure(
    "QQQ",
    "address target block",
)
