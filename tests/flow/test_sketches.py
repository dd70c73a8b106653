"""Sketching a whole function in one call gives what its full graph gives."""

import pytest
from zstandard import backend_c

from llvmplug.flow.program import Program
from llvmplug.flow.sketches import Sketcher
from llvmplug.objects.files import members
from tests.regions.support import assemble

LOOP = "1: addq $1, %rax; decq %rcx; jne 1b"


def program_of(path):
    (member,) = members(path, str(path), [])
    return Program(member, [])


def sketches(folder, body):
    program = program_of(assemble(folder, f".type f, @function; f: {body}; .size f, .-f", "x86_64"))
    (function,) = program.functions.known()
    return Sketcher(program).of_plain_function(function.begin, function.end)


def test_only_the_innermost_loop_is_sketched(tmp_path):
    (sketch,) = sketches(tmp_path, f"2: movq %rsi, %rcx; {LOOP}; decq %rdx; jne 2b; ret")
    assert sketch.code.hex() == "4883c00148ffc975f7"
    assert (sketch.end - sketch.top, sketch.instructions, sketch.calls) == (9, 3, False)


@pytest.mark.parametrize(
    "body",
    [
        f"jmp *%rdi; {LOOP}; ret",  # the loop may be a case of a switch
        f"ret; {LOOP}; ret",  # or data
        "1: testq %rax, %rax; je 2f; call abort; jmp 1b; 2: ret",  # this is no loop at all
    ],
)
def test_a_function_that_needs_more_care_is_declined(tmp_path, body):
    assert sketches(tmp_path, body) is None


def test_both_ways_agree_on_a_real_library():
    program = program_of(backend_c.__file__)
    sketcher, found = Sketcher(program), 0
    for begin, end, _ in program.functions.known():
        if (quick := sketcher.of_plain_function(begin, end)) is not None:
            graph = program.graph([(begin, end)], all_code=True)
            innermost = (loop for loop in graph.loops if not loop.children)
            assert quick == [sketcher.of_loop(graph, loop, 0.0) for loop in innermost]
            found += len(quick)
    assert found > 100
