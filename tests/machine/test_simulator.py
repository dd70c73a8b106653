"""What holds of every simulation, under LLVM's rules and ours."""

import signal
from fractions import Fraction
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llvmplug.errors import LimitError, McaError
from llvmplug.machine.batch import predict_blocks
from llvmplug.machine.cpus import all_cpus, find_cpu
from llvmplug.machine.decoder import decode, sweep
from llvmplug.machine.model import load_model
from llvmplug.machine.simulation import Limit, Settings, Wait
from llvmplug.machine.simulator import (
    Runnable,
    UnsupportedInstruction,
    simulate,
)
from tests.machine.recorded import MODELS, recorded_blocks

quick = settings(max_examples=250, deadline=None, derandomize=True, database=None)

ALL_MODELS = [(cpu, "llvm") for cpu in MODELS]
ALL_MODELS += [(cpu, "tuned") for cpu in all_cpus() if cpu.name == cpu.tuning] * 2
IMUL_CHAIN = bytes.fromhex("480fafda")  # imul %rdx, %rbx


@cache
def accepted_blocks(model):
    blocks = recorded_blocks(model.cpu.architecture)
    rows = predict_blocks(model, blocks, iterations=1)
    return [block for block, row in zip(blocks, rows, strict=True) if not isinstance(row, str)]


@st.composite
def programs(draw):
    """A model, and some of our blocks joined."""
    model = load_model(*draw(st.sampled_from(ALL_MODELS)))
    architecture = model.cpu.architecture
    parts = draw(st.lists(st.sampled_from(accepted_blocks(model)), min_size=1, max_size=3))
    return model, decode(architecture, b"".join(parts))


any_settings = st.builds(
    lambda **chosen: Settings(**chosen),  # given the class, it would vary the other fields too
    iterations=st.integers(1, 700),
    loop=st.booleans(),
    no_alias=st.booleans(),
    dispatch_width=st.sampled_from([0, 0, 1, 3]),
    load_queue=st.sampled_from([0, 0, 2]),
    register_file_size=st.sampled_from([0, 0, 4]),
    load_latency=st.sampled_from([0, 0, 1, 90]),
    lifted=st.sampled_from([Limit.NONE, Limit.NONE, ~Limit.PORTS, *Limit]),
    free_ports=st.sampled_from([frozenset(), frozenset(), frozenset({0, 1})]),
)


@quick
@given(programs(), any_settings)
def test_skipping_ahead_equals_plain_stepping(program, how):
    stepped = simulate(*program, how._replace(step_every_cycle=True), timeline_iterations=3)
    assert simulate(*program, how, timeline_iterations=3) == stepped
    # With no timeline the cycle loop is another, and each figure may be asked for alone.
    assert simulate(*program, how) == stepped._replace(timeline=())
    assert Runnable(*program).steady_cycles(how) == stepped.cycles_per_iteration
    assert Runnable(*program).total_cycles(how) == stepped.total_cycles
    assert Runnable(*program).spread(how) == stepped.spread


@quick
@given(programs(), st.lists(any_settings, min_size=2, max_size=6))
def test_an_earlier_what_if_run_does_not_change_a_later_one(program, settings):
    code = Runnable(*program)
    afresh = [Runnable(*program).steady_cycles(how) for how in settings]
    assert [code.steady_cycles(how) for how in settings] == afresh


@pytest.mark.parametrize("cpu", ["skylake", "alderlake", "znver4", "neoverse-v2", "apple-m1"])
@pytest.mark.parametrize("load_latency", [0, 200, 10_000])
def test_booking_at_dispatch_equals_issuing_from_queues(cpu, load_latency):
    """Divides hold ports, Zen has result buses, and the slowest loads outrun the calendar."""
    model = load_model(find_cpu(cpu), "tuned")
    how = Settings(iterations=40, load_latency=load_latency)
    for block in accepted_blocks(model)[:150]:
        code = decode(model.cpu.architecture, block)
        queued = simulate(model, code, how, timeline_iterations=1)
        assert simulate(model, code, how) == queued._replace(timeline=()), block.hex()


@pytest.mark.parametrize("cpu", ["skylake", "znver3", "neoverse-v2"])
@pytest.mark.parametrize("iterations", [1, 7, 100, 1000])
def test_a_booked_run_that_goes_on_to_the_steady_state_keeps_the_time_asked_for(cpu, iterations):
    model = load_model(find_cpu(cpu), "tuned")
    how = Settings(iterations=iterations)
    for block in accepted_blocks(model)[:150]:
        code = Runnable(model, decode(model.cpu.architecture, block))
        queued, booked = code.simulate(how, timeline=1), code.simulate(how, pressure=False)
        assert booked.total_cycles == queued.total_cycles, block.hex()
        assert booked.cycles_per_iteration == queued.cycles_per_iteration, block.hex()


def port_bound(model, timings):
    """The cycles of work that only some set of ports can do, over the size of that set."""

    def units(index):
        return frozenset(model.resources[index].members or [index])

    uses = [(units(index), cycles) for t in timings for index, cycles in t.net_resource_cycles]
    return max(
        (
            Fraction(
                sum(c for u, c in uses if u <= among), sum(model.resources[i].units for i in among)
            )
            for among, _ in uses
        ),
        default=0,
    )


def chain_bound(edges, iterations):
    """The longest path through `iterations` copies of the dependency graph."""
    start = {}
    for iteration in range(iterations):
        for edge in sorted(edges, key=lambda edge: (edge.consumer, not edge.to_update)):
            if iteration >= edge.distance:
                before = start.get((iteration - edge.distance, edge.producer, edge.from_update), 0)
                node = (iteration, edge.consumer, edge.to_update)
                start[node] = max(start.get(node, 0), before + edge.latency)
    return max(start.values(), default=0)


@quick
@given(programs())
def test_a_simulation_never_beats_its_own_bounds(program):
    model, code = program
    result = simulate(model, code, Settings(iterations=60))
    # The last use of a port may outlast the run, and a chain's ends may overhang their nodes.
    slack = max(
        cycles for t in result.timings for _, cycles in [(0, t.latency), *t.net_resource_cycles]
    )
    if model.is_tuned:  # LLVM lets an instruction reserve a whole group instead of using it
        assert result.total_cycles + slack >= 60 * port_bound(model, result.timings)
    assert (
        result.total_cycles + slack
        >= 60 * max(map(sum, zip(*result.spread.by_instruction, strict=True))) - 1e-6
    )
    assert result.total_cycles + slack >= chain_bound(result.dependencies, 60)
    assert (
        result.total_cycles
        >= 60 * sum(t.micro_ops for t in result.timings) / model.dispatch_width - slack
    )


@quick
@given(programs(), st.integers(1, 5000))
def test_the_steady_state_does_not_depend_on_the_iterations(program, iterations):
    short, long = simulate(*program), simulate(*program, Settings(iterations=iterations))
    assert short.cycles_per_iteration == long.cycles_per_iteration


@quick
@given(programs())
def test_each_instruction_passes_the_stages_in_order(program):
    result = simulate(*program, Settings(iterations=4), timeline_iterations=4)
    assert len(result.timeline) == 4 * len(program[1])
    for index, life in enumerate(result.timeline):
        assert 0 <= life.dispatched <= life.ready <= life.issued <= life.executed <= life.retired
        assert life.retired < result.total_cycles
        assert life.wait not in (Wait.REGISTER, Wait.MEMORY) or life.blocker <= index


@quick
@given(st.sampled_from(ALL_MODELS), st.binary(min_size=4, max_size=200))
def test_any_instructions_that_decode_are_simulated_or_refused_by_name(choice, junk):
    model = load_model(*choice)
    rows = sweep(model.cpu.architecture, junk)
    pieces = [junk[at : at + size] for at, size in zip(rows.offsets, rows.lengths, strict=True)]
    alone = predict_blocks(model, pieces, iterations=1)
    block = b"".join(
        piece for piece, row in zip(pieces, alone, strict=True) if not isinstance(row, str)
    )
    for row in [*alone, *predict_blocks(model, [block], iterations=20)]:
        assert row if isinstance(row, str) else row[0] > 0 and row[1] > 0


@pytest.mark.parametrize("kind", ["llvm", "tuned"])
def test_a_batch_does_not_depend_on_threads_or_on_its_neighbours(kind):
    model, blocks = load_model(find_cpu("znver3"), kind), recorded_blocks("x86_64")
    alone = [predict_blocks(model, [block])[0] for block in blocks]
    assert predict_blocks(model, blocks) == predict_blocks(model, blocks, jobs=3) == alone


def test_a_billion_iterations_of_a_chain_take_its_latency_each():
    # imul takes 3 cycles; dispatch, issue and retirement add one each.
    model = load_model(find_cpu("skylake"), "llvm")
    assert predict_blocks(model, [IMUL_CHAIN], 10**9) == [(3.0, 3 * 10**9 + 3)]


def test_a_batch_says_why_it_refuses_a_block():
    zmm_add, cut_short = bytes.fromhex("62f17c4858c1"), IMUL_CHAIN + b"\x48"
    assert predict_blocks(load_model(find_cpu("skylake"), "tuned"), [b"", cut_short, zmm_add]) == [
        "the block is empty",
        "the bytes at offset 4 are not an x86_64 instruction",
        "VADDPSZrr at offset 0 needs AVX-512F, which skylake lacks",
    ]


def test_an_instruction_without_a_timing_is_named_with_its_index():
    code = decode("x86_64", IMUL_CHAIN + bytes.fromhex("62f17c4858c1"))
    with pytest.raises(UnsupportedInstruction, match="no timing for VADDPSZrr") as caught:
        simulate(load_model(find_cpu("btver2"), "llvm"), code)
    assert caught.value.index == 1


def test_code_of_another_architecture_is_refused():
    with pytest.raises(McaError, match="aarch64 CPU, and this code is x86_64"):
        simulate(load_model(find_cpu("neoverse-v2"), "llvm"), decode("x86_64", IMUL_CHAIN))


def test_runs_past_a_limit_are_refused():
    model, code = load_model(find_cpu("skylake"), "llvm"), decode("x86_64", IMUL_CHAIN)
    with pytest.raises(LimitError, match="iterations must be from 1"):
        simulate(model, code, Settings(iterations=0))
    with pytest.raises(LimitError, match="rows in a timeline"):
        simulate(model, code, Settings(iterations=10**8), timeline_iterations=10**8)
    for iterations in (10**7, 10**9):  # at 3 cycles each: too many cycles, too many instructions
        with pytest.raises(LimitError, match="20,000,000 instructions or cycles"):
            Runnable(model, code).counts(Settings(iterations), True, True)


def test_a_signal_stops_a_long_simulation():
    model, code = load_model(find_cpu("skylake"), "llvm"), decode("x86_64", IMUL_CHAIN * 1000)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            simulate(model, code, Settings(iterations=10**9, step_every_cycle=True))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
