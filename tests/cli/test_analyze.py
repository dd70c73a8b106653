"""`mca analyze` and `mca regions`, on built programs and on assembly."""

import dataclasses
import json
import re

import pytest

import llvmplug
from llvmplug.timing import DefaultTimingManager
from llvmplug.views.json_report import parse_report
from tests.analysis.support import CASES, CPUS, KERNELS, build
from tests.tools import ROOT, gnu, need, product, run

PROMISED_KEYS = {
    *("id", "name", "function", "kind", "cpu", "source", "section", "member", "error"),
    *("cycles_per_iteration", "elements_per_iteration", "latency_cycles", "iterations"),
    *("total_cycles", "bottleneck", "instructions", "versions", "inner_loops", "paths"),
}
AVX512 = "vaddps %zmm0, %zmm1, %zmm2"


@pytest.fixture(scope="module")
def dots(tmp_path_factory):
    """The example, linked for each architecture, in a folder with a space and an accent."""
    folder = tmp_path_factory.mktemp("build") / "mes données"
    folder.mkdir()
    for architecture, flag in (("x86_64", "-march=x86-64-v3"), ("aarch64", "-march=armv8-a")):
        compiler = f"--mca-cc={gnu('gcc', architecture)}"
        source = ROOT / "examples/dot.c"
        run(product("mca-cc"), compiler, "-O2", flag, source, "-o", folder / architecture)
    return {architecture: folder / architecture for architecture in CPUS}


@pytest.fixture
def dot(dots):
    return dots["x86_64"]


@pytest.fixture
def assembly(tmp_path):
    """Writes a file with a region for each keyword."""

    def assembly(**regions):
        text = "".join(
            f"# LLVM-MCA-BEGIN {n}\n{code}\n# LLVM-MCA-END\n" for n, code in regions.items()
        )
        (tmp_path / "code.s").write_text(text)
        return tmp_path / "code.s"

    return assembly


def test_the_report_leads_with_the_figure_and_fits_a_screen(mca, dot):
    status, out, err = mca("analyze", dot, "--cpu", "skylake")
    title, _, figure, bottleneck, *_ = lines = out.splitlines()
    assert (status, err) == (0, "")
    assert title == "dot: loop at dot.c:10, on skylake, tuned model"
    assert figure.startswith("4.0 cycles per iteration, for 1 element")  # the latency of an FMA
    assert bottleneck.startswith("Bottleneck: ") and "`vfmadd231ss` at dot.c:12" in bottleneck
    assert re.search(r"^\* vfmadd231ss .* dot\.c:12 ", out, re.M)
    assert "sum += a[i] * b[i];" in out
    assert len(lines) <= 30 and max(map(len, lines)) <= 100


def test_json_has_the_promised_keys_and_loads_back_as_the_python_result(mca, dot):
    _, out, _ = mca(dot, "--cpu", "skylake", "--json", "--timeline")
    document = json.loads(out)
    (entry,) = document["regions"]
    assert (document["schema"], document["model"], document["warnings"]) == (1, "tuned", [])
    assert entry.keys() >= PROMISED_KEYS and entry["id"] == "dot@dot#0"
    result = llvmplug.analyze(dot.read_bytes(), "skylake", timeline=3)
    assert parse_report(out, "saved") == result
    assert json.loads(json.dumps(dataclasses.asdict(result))) == document


def test_saved_json_loads_with_keys_missing_or_unknown():
    entry = {"id": "a", "name": "a", "cpu": "x", "cycles_per_iteration": 4, "later": []}
    report = parse_report(json.dumps({"schema": 1, "model": "llvm", "regions": [entry]}), "saved")
    assert report.regions[0].cycles_per_iteration == 4.0


@pytest.mark.parametrize(
    "text",
    ["", "[]", '{"schema": 2}', '{"schema": 1}', '{"schema": 1, "model": "", "regions": [{}]}'],
)
def test_other_json_is_refused(text):
    with pytest.raises(llvmplug.McaError, match="saved"):
        parse_report(text, "saved")


@pytest.mark.parametrize("architecture", CPUS)
def test_the_llvm_model_gives_llvm_mca_s_cycles_for_the_listing(tmp_path, architecture):
    for kernel in ("dot", "findbyte", "stencil"):
        source = KERNELS / f"{kernel}.c"
        built = build(tmp_path / "k.o", source, "-O3", "-DAROUND", architecture=architecture)
        (region,) = llvmplug.analyze(built, CPUS[architecture], model="llvm", iterations=77).regions
        code = " ".join(
            f"{b:#x}" for item in region.instructions for b in bytes.fromhex(item.bytes)
        )
        text = run(
            need("llvm-mc-22"), "--disassemble", f"--triple={architecture}", input=code
        ).stdout
        flags = (f"-mtriple={architecture}", f"-mcpu={CPUS[architecture]}", "-iterations=77")
        said = run(need("llvm-mca-22"), *flags, input=text).stdout
        assert region.total_cycles == int(re.search(r"Total Cycles: +(\d+)", said)[1])


def test_aarch64_needs_no_triple_and_refuses_an_x86_cpu(mca, dots):
    status, out, _ = mca(dots["aarch64"], "--cpu", "neoverse-v2")
    assert status == 0 and "`fmadd` at dot.c:12" in out
    status, _, err = mca(dots["aarch64"], "--cpu", "skylake")
    assert status == 2 and "skylake is an x86-64 CPU, but the code is AArch64" in err


@pytest.mark.parametrize("architecture", CPUS)
def test_the_default_cpu_is_named(mca, dots, architecture):
    out = mca(dots[architecture])[1]
    assert re.search(r"on (\S+), tuned", out)[1] in out.partition("Note:")[2]


def test_a_borrowed_model_is_said(mca, dot):
    assert "borrows that of znver4" in mca(dot, "--cpu", "zen5", "--model", "llvm")[1]


def test_several_cpus_give_one_table(mca, dot):
    out = mca("--cpu", "skylake,haswell", "analyze", dot)[1]
    rows = [line.split()[:2] for line in out.splitlines()]
    assert ["skylake", "4.0"] in rows and ["haswell", "5.0"] in rows  # the latencies of an FMA


def test_all_cpus_are_those_of_the_architecture_whatever_the_jobs(mca, dot):
    status, out, err = mca(dot, "--cpu", "all", "--jobs", 1)
    assert status == 0 and "znver4" in out and "neoverse" not in out
    assert err.count("\n") == 1  # old CPUs lack AVX, which is said once
    assert mca(dot, "--cpu", "all", "--jobs", 5) == (status, out, err)


def test_a_binary_with_no_region_says_what_to_do(mca, tmp_path):
    status, _, err = mca(build(tmp_path / "plain.o", "int f(int x) { return x; }"))
    assert status == 2 and "mca-cc" in err and "mca scan" in err


def test_source_code_is_not_taken_for_assembly(mca):
    status, _, err = mca(ROOT / "examples/dot.c")
    assert status == 2 and "Build it first" in err


def test_a_missing_extension_fails_its_region_alone(mca, assembly):
    status, out, err = mca(assembly(wide=AVX512, plain="nop"), "--cpu", "znver3", "--json")
    wide, plain = json.loads(out)["regions"]
    assert status == 0 and "AVX-512" in wide["error"] and "AVX-512" in err
    assert wide["cycles_per_iteration"] is wide["bottleneck"] is plain["error"] is None
    assert mca(assembly(wide=AVX512), "--cpu", "znver3")[0] == 2


def test_a_block_leads_with_its_latency(mca, assembly):
    out = mca(assembly(one="imul %rax, %rax"), "--cpu", "skylake", "--model", "llvm")[1]
    assert out.splitlines()[2].startswith("6 cycles of latency")  # llvm-mca -iterations=1


def test_a_long_listing_is_cut_to_its_critical_part_unless_full(mca, assembly):
    file = assembly(long="nop\n" * 60 + "imul %rax, %rax\n" * 8 + "nop\n" * 10)
    brief, full = (mca(file, "--cpu", "skylake", *words)[1] for words in ([], ["--full"]))
    assert brief.count("* imulq") == 8 and brief.count("\n") < 40 and "--full" in brief
    assert full.count("  nop") == 70


def test_many_regions_become_a_table(mca, assembly):
    out = mca(assembly(**{f"r{n}": "nop" for n in range(9)}), "--cpu", "skylake")[1]
    assert out.startswith("9 regions on skylake") and out.count("\n") < 16


def test_other_paths_and_versions_are_listed(mca, tmp_path):
    assert "Other paths" in mca(CASES / "branch_diamond.s", "--cpu", "znver3")[1]
    built = build(tmp_path / "k.o", KERNELS / "stencil.c", "-O3", "-DAROUND")
    assert re.search(r"Other versions.*\n  scalar at stencil.c", mca(built, "--cpu", "skylake")[1])


def test_the_timeline_draws_each_stage(mca, assembly):
    file = assembly(one="imul %rax, %rax")
    out = mca(file, "--cpu", "skylake", "--model", "llvm", "--timeline-iterations", 2)[1]
    assert re.search(r"^\[0,0\] +Deee-R +imulq", out, re.M)
    assert re.search(r"^\[1,0\] +D===eee-R +imulq %rax, %rax +rax from \[0,0\]", out, re.M)


@pytest.mark.parametrize("words", [["analyze"], ["regions"], ["--json"], ["--cpu=skl,hsw"]])
def test_control_characters_in_names_do_not_reach_the_terminal(mca, assembly, words):
    file = assembly(**{"a\x1b[2J\x07": "nop", "b\x1b[1m": AVX512})
    _, out, err = mca(*words, file, "--timing")
    assert "[2J" in out and not {"\x1b", "\x07"} & {*out, *err}


def test_assembly_and_binaries_come_from_standard_input(dot):
    for data in (b"imul %rax, %rax\r\n", "imul rax, rax\n".encode("utf-16"), dot.read_bytes()):
        done = run(product("mca"), "-", "--cpu", "skylake", "--json", input=data, text=False)
        assert json.loads(done.stdout)["regions"][0]["cycles_per_iteration"] in (3, 4)


def test_a_function_or_its_range_gives_the_marked_loop(mca, dot):
    (listed,) = json.loads(mca("regions", dot, "--json")[1])["regions"]
    ((low, high),) = listed["ranges"]
    assert f"{low:#x}-{high:#x}" in mca("regions", dot)[1]
    listings = [
        json.loads(mca(dot, "--cpu", "skylake", "--json", *words)[1])["regions"][0]["instructions"]
        for words in (["--region", "dot"], ["--function", "dot"], ["--range", f"{low:x}-{high:x}"])
    ]
    assert len({tuple(item["bytes"] for item in listing) for listing in listings}) == 1


def test_a_view_prints_llvm_mca_s_text(mca, dot):
    assert "Resource pressure per iteration:" in mca(dot, "--view", "resource-pressure")[1]


def test_html_is_written_but_never_over_the_input(mca, dot, tmp_path):
    assert mca(dot, "--html", tmp_path / "dot.html")[0] == 0
    assert "vfmadd231ss" in (tmp_path / "dot.html").read_text()
    status, _, err = mca(dot, "--html", dot)
    assert status == 2 and "also an input" in err and dot.read_bytes().startswith(b"\x7fELF")


def test_timing_goes_to_standard_error_or_to_the_caller_s_manager(mca, dot):
    _, out, err = mca("analyze", "--timing", dot, "--json")
    assert json.loads(out) and "Read regions" in err and "dot@dot#0" in err
    assert "traceEvents" in json.loads(mca(dot, "--timing=trace")[2])
    manager = DefaultTimingManager()
    llvmplug.analyze(dot, timing=manager)
    assert "Analyse" in manager.text()


def test_a_source_line_may_name_a_device(mca, tmp_path):
    source = '#include <mca.h>\n#line 1 "/dev/zero"\n' + (ROOT / "examples/dot.c").read_text()
    assert mca(build(tmp_path / "k.o", source.replace("<stdio.h>", "<mca.h>"), "-O1", "-w"))[0] == 0


def test_the_header_is_where_include_dir_says(mca):
    with open(mca("include-dir")[1].strip() + "/mca.h") as header:
        assert "__builtin_mca_region_start" in header.read()


def test_what_cannot_be_analysed_is_named():
    with pytest.raises(llvmplug.McaError, match="cannot analyse a function"):
        llvmplug.analyze(lambda: 0)
