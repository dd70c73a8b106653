"""The loops of a Numba function, in the code that its JIT runs."""

from collections.abc import Sequence
from dataclasses import replace

from llvmplug.binary.model import Region, Regions
from llvmplug.binary.regions import read_regions
from llvmplug.codegen.jit import is_jitted, jit_objects
from llvmplug.errors import McaError
from llvmplug.timing import TimingManager


def jitted_regions(dispatcher: object, names: Sequence[str], timing: TimingManager) -> Regions:
    """A region for each loop of each compiled signature, named for the Python function."""
    if not is_jitted(dispatcher):
        raise McaError(
            f"cannot analyse a {type(dispatcher).__name__}. "
            "Give a path, the bytes of a file, or a function compiled by Numba."
        )
    regions: list[Region] = []
    warnings: list[str] = []
    for compiled in jit_objects(dispatcher, timing):
        function = f"{compiled.name}{compiled.signature}"
        own: list[Region] = []
        for symbol in compiled.functions:
            found = read_regions(compiled.data, function=symbol, label=function)
            own += found.regions
            warnings += found.warnings
        loops = [region for region in own if region.kind == "loop"]
        # Numba's symbols hold a serial number, so an id made from one would not pair two runs.
        regions += (
            replace(region, id=f"{function}#{ordinal}", name=compiled.name, function=function)
            for ordinal, region in enumerate(loops or own)
        )
    chosen = [region for region in regions if not names or {region.id, region.name} & {*names}]
    if not chosen:
        known = ", ".join(region.id for region in regions) or "none"
        raise McaError(f"the function has no such region. Its regions: {known}")
    return Regions(chosen[0].architecture, tuple(chosen), tuple(warnings))
