"""Instructions a second through the C decoder, beside LLVM's disassembler."""

import time
from collections.abc import Iterator

from corpus import libraries
from elftools.elf.elffile import ELFFile
from tables.common import build_probe

from benchmarks.harness import Bench, BenchmarkError, Row
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.decoder import sweep

TARGET = 20e6
QUICK_BYTES = 1_000_000


def _code(architecture: str) -> bytes:
    sections = []
    for library in libraries(architecture):
        with library.open("rb") as stream:
            text = ELFFile(stream).get_section_by_name(".text")
            sections += [text.data()] if text else []
    if not sections:
        raise BenchmarkError(f"no {architecture} library was found")
    return b"".join(sections)


def _seconds(architecture: str, code: bytes) -> float:
    start = time.process_time()
    sweep(architecture, code, branches_only=True)
    return time.process_time() - start


def run(bench: Bench) -> Iterator[Row]:
    for name, architecture in ARCHITECTURES.items():
        code = _code(name)[: QUICK_BYTES if bench.quick else None]
        count = len(sweep(name, code))
        ours = count / min(_seconds(name, code) for _ in range(3))
        (bench.folder / name).write_bytes(code)
        script = 'exec "$0" decode "$1" 0 < "$2" > /dev/null'
        arguments = [
            str(build_probe("disassembler")),
            architecture.triple,
            str(bench.folder / name),
        ]
        peer = count / bench.measure(["sh", "-c", script, *arguments]).cpu
        yield Row(
            f"{architecture.title}, {count:,} instructions",
            f"{ours / 1e6:.0f} million a second",
            f"{peer / 1e6:.0f} million a second",
            f"{ours / peer:.1f} times as fast",
            f"at least {TARGET / 1e6:.0f} million",
            ours >= TARGET,
        )
