"""Mark a loop in a module built with llvmlite, compile it, and show where the time went.

Run `python examples/intrinsics.py poly.o`, and then `mca analyze poly.o`.
"""

import sys
from pathlib import Path

from llvmlite import ir

import llvmplug
from llvmplug.timing import DefaultTimingManager

DOUBLE, INDEX = ir.DoubleType(), ir.IntType(64)


def horner() -> ir.Module:
    """double horner(const double *coefficients, long count, double x), for a count of 1 or more."""
    module = ir.Module("horner")
    signature = ir.FunctionType(DOUBLE, [DOUBLE.as_pointer(), INDEX, DOUBLE])
    function = ir.Function(module, signature, "horner")
    coefficients, count, x = function.args
    entry, loop, done = (function.append_basic_block(name) for name in ("entry", "loop", "done"))

    builder = ir.IRBuilder(entry)
    with llvmplug.region(builder, "horner"):
        builder.branch(loop)
        builder.position_at_end(loop)
        index, total = builder.phi(INDEX), builder.phi(DOUBLE)
        coefficient = builder.load(builder.gep(coefficients, [index]))
        next_total = builder.fadd(builder.fmul(total, x), coefficient)
        next_index = builder.add(index, INDEX(1))
        index.add_incoming(INDEX(0), entry)
        index.add_incoming(next_index, loop)
        total.add_incoming(DOUBLE(0), entry)
        total.add_incoming(next_total, loop)
        builder.cbranch(builder.icmp_signed("<", next_index, count), loop, done)
        builder.position_at_end(done)
    builder.ret(next_total)
    return module


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} OUTPUT.o")
    timing = DefaultTimingManager()
    with timing.root_scope():
        with timing.scope("Build the module"):
            module = horner()
        Path(sys.argv[1]).write_bytes(llvmplug.compile(module, opt=3, timing=timing))
    print(timing.text(), end="")


if __name__ == "__main__":
    main()
