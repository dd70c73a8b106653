"""Telling what a file is."""

import pytest

from llvmplug import McaError, languages
from llvmplug.inputs.kinds import Assembly, Binary, BlockList, SavedReport, open_input
from tests.tools import ROOT

FORMATS = ROOT / "tests" / "data" / "formats"
FILES = (Binary, Assembly, BlockList, SavedReport)


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (FORMATS / "section-v1-x86_64.elf", Binary),
        ((FORMATS / "section-v1-aarch64.elf").read_bytes(), Binary),
        (FORMATS / "report-1.json", SavedReport),
        ((FORMATS / "report-1.json").read_text().encode("utf-16"), SavedReport),
        (b"{vex} vpdpbusd %xmm0, %xmm1, %xmm2\n", Assembly),
        (b"add eax, ecx\ndec ecx\n", Assembly),
        (b"4801c8,25\n90,30\n", BlockList),
        (b"Title\nname;hex\nfirst;90\n", BlockList),
    ],
    ids=range(8),
)
def test_a_file_is_told_by_what_it_holds(source, kind):
    assert type(open_input(source, *FILES)) is kind


def test_a_kind_that_the_command_does_not_take_is_named():
    with pytest.raises(McaError, match=r'saved report, not a binary or assembly. "mca diff"'):
        open_input(FORMATS / "report-1.json", Binary, Assembly)
    with pytest.raises(McaError, match="is a binary, not a list of blocks"):
        open_input(FORMATS / "section-v1-x86_64.elf", BlockList)


@pytest.mark.parametrize("suffix", [s for one in languages.LANGUAGES for s in one.suffixes])
def test_source_in_any_language_is_refused_by_its_suffix(tmp_path, suffix):
    (path := tmp_path / f"loop{suffix}").write_text("nop\n")
    with pytest.raises(McaError, match="is source code"):
        open_input(path, Assembly)
