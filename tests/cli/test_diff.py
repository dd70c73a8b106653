import json
import re

import pytest

from tests.tools import ROOT, gnu, product, run

SAVED = ROOT / "tests" / "data" / "formats" / "report-1.json"
SOURCE = """#include <mca.h>
void scale(long n, float *restrict a, const float *restrict b) {
#ifndef UNMARKED
  __builtin_mca_region_start("scale");
#endif
  for (long i = 0; i < n; i++)
    a[i] = 3 / b[i];
#ifndef UNMARKED
  __builtin_mca_region_end();
#endif
}
"""


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("diff")
    (folder / "a.c").write_text(SOURCE)
    variants = {"scalar": "-fno-tree-vectorize", "vector": "-mavx2", "unmarked": "-DUNMARKED"}
    for name, flag in variants.items():
        compiler = f"--mca-cc={gnu('gcc', 'x86_64')}"
        run(product("mca-cc"), compiler, "-O3", flag, "-c", "a.c", "-o", name, cwd=folder)
    return folder


@pytest.fixture
def saved(tmp_path):
    """Saves a report with only the keys that every release has, and gives its path."""

    def saved(*regions, **top):
        common = {"id": "r", "name": "r", "cpu": "skylake", "cycles_per_iteration": 4.0}
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        entries = [{**common, **region} for region in regions]
        path.write_text(json.dumps({"schema": 1, "model": "llvm", "regions": entries, **top}))
        return path

    return saved


def compare(mca, *words):
    status, out, _ = mca("diff", *words, "--json")
    return status, json.loads(out)["regions"]


def test_vectorising_passes_and_losing_it_fails(mca, builds):
    options = ["--cpu", "skylake", "--fail-above", "5"]
    status, (region,) = compare(mca, builds / "scalar", builds / "vector", *options)
    assert region["new"]["cycles_per_iteration"] > region["old"]["cycles_per_iteration"]
    assert (status, region["status"], region["basis"]) == (0, "faster", "element")
    status, out, _ = mca("diff", builds / "vector", builds / "scalar", *options)
    assert status == 1
    assert "per element" in out and "Failed: 1 region" in out
    assert re.search(r"(?s)\*vdivps .*\*divss", out)


def test_a_build_that_lost_its_only_region_fails_the_check(mca, builds):
    words = [builds / "scalar", builds / "unmarked", "--cpu", "skylake"]
    status, (region,) = compare(mca, *words, "--fail-above", "5")
    assert (status, region["status"]) == (1, "vanished")
    assert compare(mca, *words)[0] == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_report_chooses_the_cpus_and_model_of_the_other_side(
    mca, builds, tmp_path, encoding
):
    options = ["--cpu", "haswell,znver2", "--model", "llvm", "--json"]
    (tmp_path / "base").write_text(mca("analyze", builds / "vector", *options)[1], encoding)
    status, regions = compare(mca, tmp_path / "base", builds / "vector", "--fail-above", "0")
    assert [(r["cpu"], r["status"]) for r in regions] == [("haswell", "same"), ("znver2", "same")]
    assert status == 0


def test_a_report_of_schema_1_stays_readable(mca, builds):
    _, (region,) = compare(mca, SAVED, builds / "vector")
    # llvm-mca 22 gives Skylake's divss a reciprocal throughput of 3.
    assert (region["cpu"], region["old_cycles"], region["status"]) == ("skylake", 3.0, "faster")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({}, {"cycles_per_iteration": 4.2}, (0, "slower", "iteration", 5.0)),
        ({}, {"cycles_per_iteration": 4.4}, (1, "slower", "iteration", 10.0)),
        ({}, {"elements_per_iteration": 8}, (0, "same", "iteration", 0.0)),
        (
            {"elements_per_iteration": 2},
            {"elements_per_iteration": 8},
            (0, "faster", "element", -75),
        ),
        (
            {"vector_bits": 0, "bytes_per_iteration": 4},
            {"vector_bits": 256, "bytes_per_iteration": 32, "cycles_per_iteration": 8},
            (0, "faster", "byte", -75),
        ),
        ({}, {"cycles_per_iteration": None, "error": "no AVX"}, (1, "broken", None, None)),
    ],
)
def test_the_check_and_its_basis(mca, saved, old, new, expected):
    status, (region,) = compare(mca, saved(old), saved(new), "--fail-above", "5%")
    found = (status, region["status"], region["basis"], region["change_percent"])
    assert found == pytest.approx(expected)


def test_regions_pair_by_id_and_then_in_order(mca, saved):
    old = saved({"id": "a"}, {"id": "b"}, {"id": "b", "cycles_per_iteration": 9})
    new = saved({"id": "c"}, {"id": "b"}, {"id": "b", "cycles_per_iteration": 9})
    statuses = [(region["id"], region["status"]) for region in compare(mca, old, new)[1]]
    assert statuses == [("a", "vanished"), ("b", "same"), ("b", "same"), ("c", "added")]


def listing(*texts):
    rows = [{"address": 0, "bytes": text.encode().hex(), "text": text} for text in texts]
    return {"instructions": rows}


def test_instructions_align_by_mnemonic(mca, saved):
    old, new = listing("mov a", "add a", "jne"), listing("add b", "mul b", "jne")
    rows = compare(mca, saved(old), saved(new))[1][0]["listing"]
    assert [row["change"] for row in rows] == ["removed", "changed", "added", "same"]


def test_names_stay_text_in_markdown_and_on_a_terminal(mca, saved):
    name = "<b>|`x`\x1b[2J\n@all"
    files = saved({"id": name, **listing("a")}), saved({"id": name, **listing("```")})
    markdown, text = (mca("diff", *files, *flag)[1] for flag in (["--markdown"], []))
    assert "\x1b" not in markdown + text
    assert "| `` <b>\\|`x`\\x1b[2J\\n@all `` |" in markdown.replace("\\x0a", "\\n")
    assert "<code>&#60;b&#62;" in markdown
    assert markdown.count("\n````") == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ('{"schema": 1, "model": "llvm", "regi', [], "is not the output"),
        ("[]", [], "is not the output"),
        ('{"schema": 2}', [], "Upgrade"),
        ('{"schema": 1, "model": "llvm", "regions": []}', [], "no region with figures"),
        (None, ["--cpu", "znver3"], "saved for skylake, not znver3"),
        (None, ["--model", "tuned"], "saved with --model llvm"),
        (None, ["--fail-above", "nan"], "not a percentage"),
        (None, ["--json", "--markdown"], "choose one"),
    ],
)
def test_bad_input_gets_one_message(mca, saved, text, options, message):
    old, new = saved({}), saved({})
    if text is not None:
        old.write_text(text)
    status, out, err = mca("diff", old, new, *options)
    assert (status, out) == (2, "")
    assert message in err


@pytest.mark.parametrize(
    "entry",
    [
        {"cycles_per_iteration": -1},
        {"elements_per_iteration": 10**400},
        {"cycles_per_iteration": 1e308},
    ],
)
def test_an_impossible_saved_figure_is_refused(mca, saved, entry):
    status, _, err = mca("diff", saved({"elements_per_iteration": 1}), saved(entry), "--json")
    assert status == 2 and "impossible figure" in err
