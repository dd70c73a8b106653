"""Ranges, IACA's markers, and the paths through a loop."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llvmplug.errors import McaError
from llvmplug.flow.graph import Graph
from llvmplug.flow.paths import GOAL, MAX_PATHS, likeliest_routes
from llvmplug.regions.reader import read_regions
from tests.regions.support import assemble, disassembly, mnemonics
from tests.tools import ROOT

IACA_START = ".byte 0x0f, 0x0b; movl $111, %ebx; .byte 0x64, 0x67, 0x90"
IACA_END = "movl $222, %ebx; .byte 0x64, 0x67, 0x90, 0x0f, 0x0b"


def ranged(folder, text, architecture="x86_64", up_to=None):
    """The object, and the region from its start to its end or to instruction number `up_to`."""
    built = assemble(folder, text + "\nnop", architecture)
    addresses = [address for _, address in disassembly(built)]
    (region,) = read_regions(built, address_range=(0, addresses[up_to or -1])).regions
    return built, region


def case(name):
    return (ROOT / "tests/data/cases" / name).read_text()


def path_mnemonics(built, region):
    return [" ".join(mnemonics(built, region, path.instructions)) for path in region.body.paths]


def test_each_arm_of_a_diamond_is_a_path_and_the_one_that_falls_through_leads(tmp_path):
    built, region = ranged(tmp_path, case("branch_diamond.s"))
    assert path_mnemonics(built, region) == [
        "testq jne addq decq jne",
        "testq jne vsqrtsd jmp decq jne",
    ]
    assert len(region.body.instructions) == 8
    assert sum(path.probability for path in region.body.paths) == pytest.approx(1)


def test_a_path_may_leave_a_range_and_come_back(tmp_path):
    built, region = ranged(tmp_path, case("branch_diamond.s"), up_to=5)
    assert path_mnemonics(built, region)[1] == "testq jne vsqrtsd jmp decq jne"
    assert len(region.body.instructions) == 5


def test_a_leaf_runs_between_its_call_and_what_follows(tmp_path):
    built, region = ranged(tmp_path, case("call_leaf.s"), up_to=3)
    assert path_mnemonics(built, region) == ["callq addq retq decq jne"]


@pytest.mark.parametrize(
    "callee",
    ["call other; ret", "1: decq %rax; jnz 1b; ret", "jmp other"],
    ids=["call", "loop", "jump"],
)
def test_a_callee_that_is_no_plain_leaf_is_named(tmp_path, callee):
    _, region = ranged(tmp_path, f"top: call f; decq %rcx; jnz top\nf: {callee}", up_to=3)
    assert region.body.paths[0].calls == (("f", False),)
    assert len(region.body.paths[0].instructions) == 3


def test_exits_from_a_loop_are_not_paths(tmp_path):
    _, region = ranged(tmp_path, case("macro_fusion.s"))
    assert [len(path.instructions) for path in region.body.paths] == [21]


def test_an_outer_loop_adds_no_path(tmp_path):
    text = "top: testq %rax, %rax; jz out; decq %rcx; jnz top\nout: decq %rdx; jnz top"
    built, region = ranged(tmp_path, text, up_to=4)
    assert path_mnemonics(built, region) == ["testq je decq jne"]


def test_a_block_with_branches_has_paths_too(tmp_path):
    built, region = ranged(tmp_path, "cbz x0, 1f; mul x1, x1, x1; 1: add x1, x1, 1", "aarch64")
    assert (region.kind, path_mnemonics(built, region)) == ("block", ["cbz mul add", "cbz add"])


def test_paths_are_counted_in_full_and_listed_up_to_the_limit(tmp_path):
    diamonds = "testq %rax, %rax; jz 1f; incq %rbx; 1:\n" * 40
    _, region = ranged(tmp_path, f"top: {diamonds} decq %rcx; jnz top")
    odds = [path.probability for path in region.body.paths]
    assert (region.body.path_count, len({*region.body.paths})) == (2**40, MAX_PATHS)
    assert odds[:2] == pytest.approx([0.7**40, 0.7**39 * 0.3])


def test_a_loop_entered_in_the_middle_still_ends_with_its_branch(tmp_path):
    text = "f: jmp 2f\n1: imulq %rax, %rax\n2: decq %rcx; jnz 1b; ret"
    built = assemble(tmp_path, text)
    (region,) = read_regions(built, function="f").regions
    assert path_mnemonics(built, region) == ["imulq decq jne"]


def test_a_call_that_never_returns_closes_no_loop(tmp_path):
    text = "f: testq %rax, %rax; js 1f; ret\n1: call abort; jmp f"
    (region,) = read_regions(assemble(tmp_path, text), function="f").regions
    assert region.kind == "block"


def test_an_objects_references_to_one_variable_have_one_address(tmp_path):
    _, region = ranged(tmp_path, "movq a(%rip), %rax; movq %rax, b(%rip); movq %rax, a(%rip)")
    load, other, store = (i.linked.accesses[0].address.offset for i in region.body.instructions)
    assert load == store != other
    assert region.body.instructions[0].instruction.code == bytes.fromhex("488b0500000000")


@pytest.mark.parametrize(
    ("bounds", "message"),
    [((1, 7), "starts inside the instruction at 0x0"), ((0, 99), "outside the code")],
)
def test_a_bad_range_is_refused(tmp_path, bounds, message):
    built = assemble(tmp_path, ".type f, @function\nf: addq $1, %rax; decq %rcx; ret\n.size f, .-f")
    with pytest.raises(McaError, match=message):
        read_regions(built, address_range=bounds)


@pytest.mark.parametrize(
    ("text", "message"), [("addq $1, %rax", "ends inside"), (".byte 6, 6", "no x86-64 instruction")]
)
def test_a_range_that_does_not_decode_is_an_error(tmp_path, text, message):
    (region,) = read_regions(assemble(tmp_path, text), address_range=(0, 2)).regions
    assert message in region.error


def test_iaca_markers_bound_a_loop_and_are_not_part_of_it(tmp_path):
    text = f"nop\n1: {IACA_START}; addq %rax, %rbx; decq %rcx; jnz 1b; {IACA_END}\n"
    built = assemble(tmp_path, text + f"{IACA_START}; imulq %rax, %rax; {IACA_END}")
    loop, block = read_regions(built).regions
    assert (loop.kind, mnemonics(built, loop)) == ("loop", ["addq", "decq", "jne"])
    assert (block.kind, mnemonics(built, block)) == ("block", ["imulq"])


def test_an_iaca_start_with_no_end_is_an_error(tmp_path):
    (region,) = read_regions(assemble(tmp_path, f"{IACA_START}; ret")).regions
    assert "no end" in region.error


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=10))
def test_the_routes_kept_are_the_likeliest_of_all(skips):
    """Each block is a `jne` over some later ones. It falls through 7 times in 10."""
    last = len(skips)
    targets = [min(block + 1 + skip, last) for block, skip in enumerate(skips)]
    code = b"".join(bytes([0x75, 2 * (to - block - 1)]) for block, to in enumerate(targets))
    graph = Graph("x86_64", [(0x1000, code + b"\xc3")], [0x1000], {}, ())

    def every_route(block):
        if block == last:
            return {(block,): 1.0}
        odds = {block + 1: 0.7, targets[block]: 0.3} if block + 1 < last else {last: 1.0}
        return {
            (block, *rest): share * probability
            for to, share in odds.items()
            for rest, probability in every_route(to).items()
        }

    def steps(block):
        return [(to, to) for to in graph.successors(block)] or [(GOAL, GOAL)]

    expected = every_route(0)
    routes, total = likeliest_routes(graph, 0, steps, MAX_PATHS)
    assert total == len(expected)
    assert len({tuple(route.blocks) for route in routes}) == len(routes)
    odds = [route.probability for route in routes]
    assert odds == pytest.approx([expected[tuple(route.blocks)] for route in routes])
    assert odds == pytest.approx(sorted(expected.values(), reverse=True)[:MAX_PATHS])
