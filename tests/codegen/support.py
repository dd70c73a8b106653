"""Reading back what an object records, with a real linker and capstone."""

import io
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import capstone
from elftools.elf.elffile import ELFFile

from llvmplug import segments
from tests.tools import HOST, gnu, need, run

ARCHITECTURES = ["x86_64", "aarch64"]
DECLARATIONS = """
declare void @llvm.mca.region.start(ptr)
declare void @llvm.mca.region.end()
declare void @llvm.mca.region.end.named(ptr)
"""
_MODES = {
    "EM_X86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "EM_AARCH64": (capstone.CS_ARCH_ARM64, capstone.CS_MODE_ARM),
}


@dataclass
class Copy:
    """The records of one machine copy, and the instructions of their spans."""

    records: list = field(default_factory=list)
    code: list = field(default_factory=list)

    def __getattr__(self, name):
        return getattr(self.records[0], name)

    @property
    def mnemonics(self):
        return [text.split()[0] for text in self.code]


def copies_in(data, architecture):
    with tempfile.TemporaryDirectory() as folder:
        source, linked = Path(folder, "a.o"), Path(folder, "a.out")
        source.write_bytes(data)
        run(gnu("ld", architecture), "-e0", "--unresolved-symbols=ignore-all", source, "-o", linked)
        elf = ELFFile(io.BytesIO(linked.read_bytes()))
    section, text = elf.get_section_by_name(segments.SECTION), elf.get_section_by_name(".text")
    records, warnings = segments.decode(section.data() if section else b"")
    assert not warnings
    disassembler = capstone.Cs(*_MODES[elf["e_machine"]])
    copies = defaultdict(Copy)
    for record in sorted(records, key=lambda record: record.part):
        copies[record.copy].records.append(record)
        for low, high in record.spans:
            code = text.data()[low - text["sh_addr"] : high - text["sh_addr"]]
            listing = list(disassembler.disasm(code, low))
            assert sum(instruction.size for instruction in listing) == len(code)
            copies[record.copy].code += [f"{i.mnemonic} {i.op_str}".strip() for i in listing]
    return list(copies.values())


def section_bytes(data, name=".text"):
    section = ELFFile(io.BytesIO(data)).get_section_by_name(name)
    return section and section.data()


def link_and_run(data, architecture, main, folder):
    """What the C program `main` prints when it is linked with the object."""
    (folder / "a.o").write_bytes(data)
    (folder / "main.c").write_text(main)
    run(gnu("gcc", architecture), "-static", "main.c", "a.o", "-o", "main", cwd=folder)
    emulator = [] if architecture == HOST else [need(f"qemu-{architecture}")]
    return run(*emulator, folder / "main").stdout
