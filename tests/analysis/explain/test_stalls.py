"""A loop whose time depends on its data says so, and an ordinary one does not."""

import re

import pytest

import llvmplug
from llvmplug.views.report import render_report
from tests.analysis.support import CPUS, KERNELS, build, loop, predict

SOURCE = KERNELS / "stalls.c"
FUNCTIONS = re.findall(r"^\w+ (\w+)\(", SOURCE.read_text(), re.MULTILINE)
BUILDS = [
    ("x86_64", "gcc", "-O0"),
    ("x86_64", "gcc", "-O2"),
    ("x86_64", "clang", "-O2"),
    ("aarch64", "gcc", "-O2"),
    ("aarch64", "clang", "-O2"),
]


def kinds(region):
    return {flag.kind for flag in region.flags}


@pytest.mark.parametrize(("architecture", "compiler", "level"), BUILDS)
def test_only_loops_at_risk_get_a_flag_and_a_figure(tmp_path, architecture, compiler, level):
    built = build(tmp_path / "k.o", SOURCE, level, architecture=architecture, compiler=compiler)
    for function in FUNCTIONS:
        region = llvmplug.analyze(built, CPUS[architecture], function=function).regions[0]
        expected = {function.partition("_")[0]} - {"neither"}
        figures = {"branch": region.cycles_if_unpredictable, "cache": region.cycles_if_cache_misses}
        assert kinds(region) & {"branch", "cache"} == expected, function
        assert {kind for kind, cycles in figures.items() if cycles} == expected, function


def test_an_unpredictable_filter_costs_what_the_clock_shows(tmp_path):
    """On random data it takes 12 cycles an element on a Zen 4."""
    built = build(tmp_path / "k.o", SOURCE, "-O2")
    report = llvmplug.analyze(built, "znver4", function="branch_filter")
    (region,) = report.regions
    assert region.cycles_if_unpredictable == pytest.approx(12, rel=0.25)
    assert region.advice[0].kind == "branchless" and region.advice[0].basis == "estimated"
    assert "unpredictable" in render_report(report).splitlines()[3]
    assert "mca run" in region.advice[0].hint


def test_a_chase_waits_longer_than_misses_that_overlap():
    chase = predict(loop("mov (%rdi), %rdi"))
    gather = predict(loop("mov (%rsi), %rax; add (%rax), %rdx; add $8, %rsi"))
    assert chase.cycles_if_cache_misses > 5 * gather.cycles_if_cache_misses


def test_a_search_is_flagged_for_its_exit_alone():
    region = predict("top: inc %rdi; cmpb $0, (%rdi); jne top")
    assert kinds(region) == {"exit"} and region.cycles_if_unpredictable is None


def test_aliasing_is_mentioned_where_addresses_may_collide(tmp_path):
    built = build(tmp_path / "k.o", SOURCE, "-O2")
    histogram, saxpy = (
        llvmplug.analyze(built, "skylake", function=f"neither_{name}").regions[0]
        for name in ("histogram", "saxpy")
    )
    assert "no-alias" in kinds(histogram) and not saxpy.flags


@pytest.mark.parametrize("padding", range(12))
def test_a_look_up_by_a_loaded_index_is_a_gather_wherever_it_stands(padding):
    lookups = "movslq (%rbx), %r12; movslq (%r14,%r12,4), %r12; movzbl (%rdx,%r12), %r12d"
    region = predict(loop("nop;" * padding + lookups + "; sub $4, %rbx"))
    (flag,) = (flag for flag in region.flags if flag.kind == "cache")
    assert flag.instructions == (padding + 1, padding + 2)
    assert "gathers" in flag.detail and "stride" not in flag.detail
    assert region.bytes_per_iteration == 4
