"""Loops in brief, found without decoding an instruction in Python."""

from typing import NamedTuple

from llvmplug.flow.graph import Graph, Loop, packed, padding_opcodes
from llvmplug.flow.program import MAX_FUNCTION_BYTES, Program
from llvmplug.machine import _core
from llvmplug.machine.instruction_set import decoder_handle


class Sketch(NamedTuple):
    """A loop in brief. It is plain data, so another process can find it."""

    header: int  # addresses in the image
    top: int
    end: int  # of the last block on its likeliest path
    code: bytes  # of its likeliest path, closed by a branch to its start
    instructions: int  # on that path
    calls: bool
    heat: float  # outside any inner loop
    is_innermost: bool


class Sketcher:
    """Sketches the loops of one program."""

    def __init__(self, program: Program) -> None:
        self._image = image = program.image
        decoder, padding = decoder_handle(image.architecture), padding_opcodes(image.architecture)
        self._tools = decoder, padding, program.returns, Sketch, image.target.jump

    def of_loop(self, graph: Graph, loop: Loop, heat: float) -> Sketch | None:
        """None if no trip leads round it."""
        jump = self._image.target.jump
        found = _core.sketch_loop(graph.handle, packed(loop.blocks), loop.header, Sketch, jump)
        return found and Sketch(*found[:-2], heat, not loop.children)

    def of_plain_function(self, begin: int, end: int) -> list[Sketch] | None:
        """The innermost loops of a function in one part, with no heat, in a single call to C.

        It is None for the few that need `Program.graph`: those that may hold a jump table or data,
        or a loop through a call that never returns.
        """
        if end - begin > MAX_FUNCTION_BYTES:
            return None
        return _core.sketch_function(self._tools, begin, self._image.read(begin, end))
