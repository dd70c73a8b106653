"""Each kind of advice is taken, and the changed kernel must then gain what was predicted."""

import pytest

import llvmplug
from tests.analysis.support import CPUS, SCALAR, build, loop, marked, predict

AVX2 = "-march=x86-64-v3"
DOT = marked(
    "float f(long n, float *a, float *b)",
    "for (long i = 0; i < n; i++) s += a[i] * b[i];",
    "float s = 0;",
    "return s;",
)
SAXPY = marked(
    "void f(long n, float k, float *x, float *restrict y)",
    "for (long i = 0; i < n; i++) y[i] += k * x[i];",
)


@pytest.fixture
def compiled(tmp_path):
    def compiled(source, *flags, architecture="x86_64"):
        built = build(
            tmp_path / "k.o", source, "-falign-loops=64", *flags, architecture=architecture
        )
        return llvmplug.analyze(built, CPUS[architecture]).regions[0]

    return compiled


def kinds(region):
    return [advice.kind for advice in region.advice]


def check_gain(kind, before, after, work=None, tolerance=0.3):
    """`work` is how many of the old iterations a new one does; by default, by elements."""
    (advice,) = (advice for advice in before.advice if advice.kind == kind)
    work = work or after.elements_per_iteration / before.elements_per_iteration
    assert after.cycles_per_iteration / work == pytest.approx(advice.cycles, rel=tolerance)
    assert after.cycles_per_iteration / work < before.cycles_per_iteration / 1.05
    return advice


def test_more_accumulators_break_a_sum(compiled):
    before = compiled(DOT, *SCALAR, AVX2)
    unrolled = "".join(f"s{k} += a[i + {k}] * b[i + {k}]; " for k in range(4))
    after = marked(
        "float f(long n, float *a, float *b)",
        f"for (long i = 0; i < n; i += 4) {{ {unrolled} }}",
        "float s0 = 0, s1 = 0, s2 = 0, s3 = 0;",
        "return s0 + s1 + s2 + s3;",
    )
    advice = check_gain("accumulators", before, compiled(after, *SCALAR, AVX2))
    assert advice.detail.startswith("break the chain through `vfmadd231ss` at k.c:4: 4.0 to 1.")
    assert "4 accumulators" in advice.hint and "-ffast-math" in advice.hint


def test_interleaving_breaks_a_chain_that_is_no_sum():
    before = predict(loop("imul %r14, %rax; xor $5, %rax"))
    streams = ";".join(f"imul %r14, %r{n}; xor $5, %r{n}" for n in (8, 9, 10, 11))
    check_gain("chain", before, predict(loop(streams)), work=4)
    assert "accumulators" not in kinds(before)


@pytest.mark.parametrize(
    "body",
    [
        "vaddss (%rdi), %xmm0, %xmm0; vmovss %xmm0, (%rsi); add $4, %rdi; add $4, %rsi",
        "vfmadd213ss (%rdi), %xmm1, %xmm0; add $4, %rdi",
    ],
    ids=["prefix sum", "Horner's rule"],
)
def test_a_recurrence_is_not_offered_accumulators_or_vectors(body):
    assert kinds(predict(loop(body))) == ["chain"]


def test_zeroing_the_destination_breaks_a_false_dependency():
    body = "popcnt (%rdi), %rax; add %rax, %rdx; add $8, %rdi"
    check_gain("false-dependency", predict(loop(body)), predict(loop(f"xor %eax, %eax; {body}")))


@pytest.mark.parametrize(("architecture", "flag"), [("x86_64", AVX2), ("aarch64", "-g")])
def test_vectorising_gains_a_vector_of_elements(compiled, architecture, flag):
    before = compiled(SAXPY, *SCALAR, flag, architecture=architecture)
    check_gain("vectorize", before, compiled(SAXPY, "-O3", flag, architecture=architecture))


def test_vectorising_a_divide_gains_only_what_the_divider_allows(compiled):
    source = SAXPY.replace("+= k * x[i]", "= x[i] / k")
    check_gain("vectorize", compiled(source, *SCALAR, AVX2), compiled(source, "-O3", AVX2))


def test_wider_vectors_gain_their_width(compiled):
    before = compiled(SAXPY, "-O3", AVX2, "-mprefer-vector-width=128")
    after = compiled(SAXPY, "-O3", AVX2)
    check_gain("widen", before, after)
    assert not {"widen", "vectorize"} & {*kinds(after)}


@pytest.mark.parametrize(("architecture", "flag"), [("x86_64", AVX2), ("aarch64", "-g")])
def test_a_reciprocal_removes_a_divide(compiled, architecture, flag):
    source = SAXPY.replace("+= k * x[i]", "= x[i] / k").replace("float", "double")
    before, after = (
        compiled(source, *SCALAR, flag, math, architecture=architecture)
        for math in ("-fno-fast-math", "-ffast-math")
    )
    check_gain("divide", before, after)


def test_a_precomputed_multiplier_removes_an_integer_divide():
    body = "mov (%rdi), %eax; xor %edx, %edx; {} %esi; mov %eax, (%rdi); add $4, %rdi"
    check_gain("divide", predict(loop(body.format("div"))), predict(loop(body.format("mul"))))


def test_register_variables_remove_the_spills_of_a_debug_build(compiled):
    source = marked(
        "long f(R long n, R long *a)",
        "for (R long i = 0; i < n; i++) s += a[i];",
        "R long s = 0;",
        "return s;",
    )
    check_gain("spill", compiled(source, "-O0", "-DR="), compiled(source, "-O0", "-DR=register"))


def test_a_register_removes_a_spilled_accumulator():
    add = "vaddps (%rdi), %ymm0, %ymm0; add $32, %rdi"
    before = predict(loop(f"vmovaps 32(%rsp), %ymm0; {add}; vmovaps %ymm0, 32(%rsp)"))
    assert check_gain("spill", before, predict(loop(add))).instructions == (0, 3)


def test_a_local_variable_keeps_a_total_out_of_memory():
    before = predict(
        loop(
            "vmovss (%rsi), %xmm0; vaddss (%rdi), %xmm0, %xmm0; vmovss %xmm0, (%rsi); add $4, %rdi"
        )
    )
    check_gain("memory", before, predict(loop("vaddss (%rdi), %xmm0, %xmm0; add $4, %rdi")))


def test_one_wide_store_mends_failed_forwarding():
    rest = "mov (%rdi), %rdx; add %rdx, %rbx"
    before = predict(loop(f"mov %eax, (%rdi); mov %ecx, 4(%rdi); {rest}"))
    after = predict(loop(f"mov %rcx, %rsi; shl $32, %rsi; or %rax, %rsi; mov %rsi, (%rdi); {rest}"))
    check_gain("forwarding", before, after, work=1)


def test_unrolling_shares_the_loop_overhead(compiled):
    source = marked(
        "void f(long n, int k, int *x, int *restrict y)",
        '_Pragma("GCC unroll COPIES") for (long i = 0; i < n; i++) y[i] = x[i] ^ k;',
    )
    before, after = (
        compiled(source.replace("COPIES", n), "-O2", "-fno-tree-vectorize") for n in "14"
    )
    check_gain("unroll", before, after)


def test_blends_relieve_the_shuffle_port():
    def body(operation):
        return loop(";".join(f"{operation}, %ymm8, %ymm9, %ymm{n}" for n in range(6)))

    advice = check_gain("port", predict(body("vshufps $0xe4")), predict(body("vblendps $0xcc")), 1)
    assert advice.instructions == tuple(range(6)) and "p5" in advice.detail


def test_constants_that_fit_a_byte_relieve_the_front_end():
    before, after = (predict(f"imul {k}, %ax, %bx; imul {k}, %ax, %cx") for k in ("$0x1234", "$12"))
    check_gain("front-end", before, after, work=1)


def test_dropping_copies_relieves_the_issue_width():
    work = "imul $3, %rax, %rbx; imul $3, %rax, %rcx; imul $3, %rax, %rdx; test %rsi, %rsi; jz out"
    before, after = (
        predict(f"{loop(code)}; out:", "haswell") for code in (work + "; mov %r8, %r9" * 15, work)
    )
    check_gain("width", before, after, work=1)


def test_interleaving_long_chains_relieves_the_window():
    def body(streams):
        steps = [f"vmovaps %xmm15, %xmm{n}" for n in range(streams)]
        steps += [f"vmulps %xmm14, %xmm{n}, %xmm{n}" for _ in range(100) for n in range(streams)]
        return loop(";".join(steps))

    check_gain("window", predict(body(1)), predict(body(10)), work=10)


def test_interleaving_relieves_a_cpu_that_runs_in_order():
    def body(streams):
        steps = [f"fmul s{n}, s30, s31" for n in range(streams)]
        steps += [f"fadd s{n}, s{n}, s31" for _ in range(5) for n in range(streams)]
        return f"top: {';'.join(steps)}; subs x0, x0, #1; b.ne top"

    before = predict(body(1), "cortex-a55")
    assert before.bottleneck.kind == "window" and "in-order" in before.bottleneck.detail
    check_gain("window", before, predict(body(8), "cortex-a55"), work=8)


def test_advice_is_ranked_by_gain(compiled):
    speedups = [advice.speedup for advice in compiled(DOT, *SCALAR, AVX2).advice]
    assert len(speedups) > 1 and speedups == sorted(speedups, reverse=True)


def test_a_loop_with_a_call_gets_no_advice():
    assert predict(loop("vaddps %ymm1, %ymm0, %ymm0; call elsewhere")).advice == ()
