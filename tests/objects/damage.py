"""Running every reader over a damaged file, for the tests and the fuzz target."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from llvmplug.errors import McaError
from llvmplug.flow.program import Program
from llvmplug.objects.files import members
from llvmplug.regions.all_loops import LoopSearch
from llvmplug.regions.reader import read_regions
from tests.objects.platforms import compile_to, link, llvm, with_dsym
from tests.regions.support import PROGRAMS, build, compiler
from tests.tools import ROOT, gnu, run


def sound_files(folder):
    """The bytes of small objects, libraries and an archive, with and without DWARF."""
    source = PROGRAMS / "unpack.c"
    library = ["-shared", "-fPIC", "-nostdlib", "-Wl,-z,noseparate-code,-z,norelro"]
    paths = [
        *sorted((ROOT / "tests/data/formats").glob("section-*.elf")),
        build(folder / "a.o", compiler("gcc"), "-O2", "-g", "-fno-var-tracking", "-c", source),
        build(folder / "b.o", compiler("clang", "aarch64"), "-O2", "-g", "-c", source),
        build(folder / "c.so", compiler("clang"), "-O2", "-gdwarf-4", *library, source),
        build(folder / "d.so", compiler("gcc"), "-O1", "-g", "-gz", *library, source),
    ]
    run(gnu("ar", "x86_64"), "rc", folder / "e.a", folder / "a.o")
    return [path.read_bytes() for path in [*paths, folder / "e.a"]]


class Victim(NamedTuple):
    """A file to damage. It is read as part of `program`, which may be the file itself."""

    program: Path
    path: Path
    data: bytes
    places: list[int]  # all but the long runs of zeros that fill a page

    def read_with(self, edits):
        """As `read_in_every_way`, after writing bytes at each of some indexes of `places`."""
        data = bytearray(self.data)
        for index, value in edits:
            place = self.places[index % len(self.places)]
            data[place : place + len(value)] = value
        self.path.unlink()  # it may still be mapped
        self.path.write_bytes(data)
        try:
            return read_in_every_way(self.program, "interpret")
        finally:
            self.path.unlink()
            self.path.write_bytes(self.data)


def victims_of_other_formats(folder):
    """Mach-O and COFF objects and libraries, a universal archive, a dSYM and PDBs."""
    pairs, for_macos = [], []
    for system, architecture, wrapped in (
        ("macos", "arm64", False),
        ("macos", "x86_64", True),
        ("msvc", "x86_64", False),
        ("msvc", "arm64", True),
        ("mingw", "x86_64", False),
    ):
        (home := folder / f"{system}-{architecture}").mkdir()
        compiled = compile_to(home / "a.o", system, architecture, "-g", wrapped=wrapped)
        library = link(home / "library", system, architecture, compiled)
        pairs += [(compiled, compiled), (library, library)]
        pairs += [(library, pdb) for pdb in home.glob("*.pdb")]
        for_macos += [compiled] * (system == "macos")
    run(llvm("llvm-libtool-darwin"), "-static", *for_macos, "-o", folder / "both.a")
    stripped = Path(with_dsym(folder / "macos-arm64/library", folder))
    pairs += [(folder / "both.a",) * 2, (stripped, *folder.glob("*.dSYM/*/*/DWARF/*"))]
    victims = []
    for program, path in pairs:
        data = path.read_bytes()
        places = [i for i in range(len(data)) if any(data[max(i - 8, 0) : i + 8])]
        victims.append(Victim(program, path, data, places))
    return victims


def read_in_every_way(data, function="unpack"):
    """The number of regions and loops in a path or bytes. Only McaError may be raised."""
    found = 0
    for selection in ({}, {"function": function}, {"address_range": (0, 4)}):
        with suppress(McaError):
            found += len(read_regions(data, **selection).regions)
    with suppress(McaError):
        for member in members(data, "file", []):
            survey = LoopSearch(Program(member, []), Counter())
            loops = [
                loop for u in survey.units() for loop in survey.numbered(u, *survey.sketches(u))
            ]
            found += len([survey.region(loop) for loop in loops[:4]])
    return found
