"""Foreign, damaged and oversized files."""

import random
import struct

import pytest

from llvmplug.errors import LimitError, McaError
from llvmplug.flow import bodies
from llvmplug.flow.model import NoRegions
from llvmplug.objects.files import open_file
from llvmplug.objects.magic import is_binary
from llvmplug.regions import reader
from llvmplug.regions.reader import read_regions
from llvmplug.segments import SECTION
from tests.objects.damage import read_in_every_way, sound_files
from tests.regions.support import PROGRAMS, build, build_text, compiler
from tests.tools import ROOT, gnu, need, run

FIXTURE = ROOT / "tests/data/formats/section-v1-x86_64.elf"


def patched(path, section, offset, data):
    contents = bytearray(path.read_bytes())
    start = open_file(str(path)).section(section).offset + offset
    contents[start : start + len(data)] = data
    return bytes(contents)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target=i386-apple-macos10.12", "32-bit Mach-O"),
        ("--target=i686-pc-windows-msvc", "Windows file for 32-bit x86"),
        ("--target=arm64ec-pc-windows-msvc", "Arm64EC"),
        ("--target=i686-linux-gnu", "32-bit"),
        ("--target=loongarch64-linux-gnu", "LoongArch"),
        ("--target=aarch64_be-linux-gnu", "big-endian"),
        ("--target=wasm32", "WebAssembly"),
        ("-flto", "bitcode"),
    ],
)
def test_a_foreign_file_is_named(tmp_path, flags, message):
    built = build_text(tmp_path, "int f(void) { return 1; }", [need("clang-22")], "-c", flags)
    assert is_binary(built.read_bytes())
    with pytest.raises(McaError, match=message):
        read_regions(built)


def test_what_is_no_binary_at_all_is_named(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "empty.a").write_text("!<arch>\n")
    cases = {
        "empty": "is empty",
        "empty.a": "empty archive",
        ".": "folder",
        "absent": "No such file",
    }
    for name, message in cases.items():
        with pytest.raises(McaError, match=message):
            read_regions(tmp_path / name)


def test_a_file_with_no_markers_says_what_to_do(tmp_path):
    built = build_text(tmp_path, "int f(void) { return 1; }", compiler("gcc"), "-g", "-c")
    with pytest.raises(NoRegions, match=r"no \.mca_code_segments section.*mca-cc.*mca scan"):
        read_regions(built)


@pytest.mark.parametrize("selection", [{"names": ["unpak"]}, {"function": "unpak"}])
def test_a_misspelt_name_gets_the_nearest(selection):
    with pytest.raises(NoRegions, match="Did you mean unpack"):
        read_regions(FIXTURE, **selection)


def test_every_truncation_is_refused():
    data = FIXTURE.read_bytes()
    for size in range(4, len(data), 61):
        with pytest.raises(McaError, match="truncated or corrupt"):
            read_regions(data[:size])


def test_an_unknown_record_version_asks_for_an_upgrade():
    data = FIXTURE.read_bytes().replace(b"MCAS\1\0", b"MCAS\7\0")
    with pytest.raises(McaError, match=r"version 7.*upgrade"):
        read_regions(data)


def test_a_record_outside_the_code_is_not_analysed():
    with pytest.raises(McaError, match="outside the code"):
        read_regions(patched(FIXTURE.parent / "section-v1-aarch64.elf", SECTION, 20, b"\1"))


@pytest.mark.parametrize("offset", [-1, 1])
def test_a_section_that_overlaps_the_code_is_refused(tmp_path, offset):
    text = "const int table[] = {1, 2}; int f(int i) { return table[i]; }"
    built = build_text(tmp_path, text, compiler("gcc"), "-shared", "-fPIC", "-nostdlib")
    elf, contents = open_file(str(built)), bytearray(built.read_bytes())
    (headers,) = struct.unpack_from("<Q", contents, 0x28)  # e_shoff
    place = headers + 64 * elf.section(".rodata").index + 16  # sh_addr
    struct.pack_into("<Q", contents, place, elf.section(".text").address + offset)
    with pytest.raises(McaError, match="code shares the address"):
        read_regions(bytes(contents), function="f")


def test_a_bad_member_of_an_archive_costs_only_its_own_regions(tmp_path):
    good = build(tmp_path / "good.o", compiler("gcc"), "-O1", "-g", "-c", PROGRAMS / "unpack.c")
    (tmp_path / "a-member-with-a-long-name.o").write_bytes(good.read_bytes()[:500])
    run(gnu("ar", "x86_64"), "rcS", "lib.a", "a-member-with-a-long-name.o", "good.o", cwd=tmp_path)
    found = read_regions(tmp_path / "lib.a")
    assert [region.member for region in found.regions] == ["good.o"]
    assert "lib.a(a-member-with-a-long-name.o) is truncated" in found.warnings[0]


def test_corrupt_debug_information_costs_only_the_lines(tmp_path):
    built = build(tmp_path / "a.o", compiler("gcc"), "-O1", "-g", "-c", PROGRAMS / "unpack.c")
    found = read_regions(patched(built, ".debug_info", 0, b"\xff\xff\xff\x7f"), function="unpack")
    assert found.regions[0].kind == "loop"
    assert "debug information" in found.warnings[0]


def test_a_section_that_claims_to_be_huge_is_not_decompressed(tmp_path):
    built = build(tmp_path / "a.o", compiler("gcc"), "-g", "-gz", "-c", PROGRAMS / "unpack.c")
    with pytest.raises(McaError, match="limit is 2 GiB"):
        read_regions(patched(built, ".debug_info", 8, struct.pack("<Q", 2**40)))


def test_too_many_regions_are_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_REGIONS", 0)
    with pytest.raises(LimitError):
        read_regions(FIXTURE)


def test_too_long_a_region_is_an_error(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_INSTRUCTIONS", 10)
    assert "limit of 10 instructions" in read_regions(FIXTURE).regions[0].error


def test_random_damage_gives_regions_or_a_clear_error(tmp_path):
    chance = random.Random(1)
    for data in sound_files(tmp_path):
        assert read_in_every_way(data) >= 4
        for _ in range(25):
            damaged = bytearray(data)
            for _ in range(chance.choice([1, 4, 30])):
                damaged[chance.randrange(len(data))] = chance.choice(
                    [0, 255, chance.randrange(256)]
                )
            read_in_every_way(bytes(damaged))
