"""Finding and running a real assembler, for either architecture on any host.

LLVM's and GNU's assemblers each refuse some text that the other takes (new extensions, loose Intel
spellings), so one of each family is tried before an error is reported.
"""

import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from llvmplug.errors import LimitError, McaError

MAX_SECONDS = 600
_ERRORS_SHOWN = 10

Kind = Literal["llvm-mc", "clang", "gnu"]


@dataclass(frozen=True)
class _Target:
    """What makes each assembler accept every extension of an architecture."""

    machines: tuple[str, ...]
    llvm_features: tuple[str, ...]
    gnu_flags: tuple[str, ...]


_TARGETS = {
    "x86_64": _Target(("x86_64", "amd64"), (), ("--64",)),
    "aarch64": _Target(("aarch64", "arm64"), ("+all",), ("-march=all",)),
}
_LLVM_PROGRAM = re.compile(r"(llvm-mc|clang)(?:-(\d+))?")
_ERROR = re.compile(r"(.*?):(\d+):(?:\d+:)? (?:[Ff]atal )?[Ee]rror: (.*)")
_STANDARD_INPUT = ("<stdin>", "{standard input}", "-")


@dataclass(frozen=True)
class Diagnostic:
    """One error. `line` counts from 1 in the text given; it is None for an error elsewhere."""

    line: int | None
    message: str


class AssemblyError(McaError):
    """The assembler refused the text."""

    def __init__(self, name: str, text: str, diagnostics: Sequence[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        lines = text.split("\n")
        parts = []
        for diagnostic in diagnostics[:_ERRORS_SHOWN]:
            if diagnostic.line is None or not 0 < diagnostic.line <= len(lines):
                parts.append(f"{name}: {diagnostic.message}")
            else:
                parts.append(f"{name}:{diagnostic.line}: {diagnostic.message}")
                parts.append(f"    {lines[diagnostic.line - 1].strip().expandtabs(1)[:200]}")
        if len(diagnostics) > _ERRORS_SHOWN:
            parts.append(f"... and {len(diagnostics) - _ERRORS_SHOWN} more errors")
        super().__init__("\n".join(parts))


@dataclass(frozen=True)
class Assembler:
    """One installed assembler."""

    program: str
    kind: Kind
    architecture: str

    def assemble(
        self, text: str, *, name: str = "<assembly>", intel: bool = False, cpu: str | None = None
    ) -> bytes:
        """The ELF object for `text`. See the function of this name."""
        with tempfile.TemporaryDirectory(prefix="mca-") as folder:
            output = os.path.join(folder, "out.o")
            try:
                done = subprocess.run(
                    [self.program, *self._flags(intel, cpu), "-o", output, "-"],
                    input=(text + "\n").encode("utf-8", "surrogateescape"),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    env=os.environ | {"LC_ALL": "C"},
                    timeout=MAX_SECONDS,
                )
            except subprocess.TimeoutExpired:
                raise LimitError(f"assembling {name} took more than {MAX_SECONDS} s") from None
            except OSError as error:
                raise McaError(f"cannot run {self.program}: {error.strerror}") from None
            if done.returncode != 0 or not os.path.exists(output):
                raise AssemblyError(name, text, self._diagnostics(done))
            with open(output, "rb") as stream:
                return stream.read()

    def _flags(self, intel: bool, cpu: str | None) -> list[str]:
        target = _TARGETS[self.architecture]
        triple = f"{self.architecture}-linux-gnu"
        if self.kind == "gnu":
            return [*target.gnu_flags, *(["-msyntax=intel", "-mnaked-reg"] if intel else [])]
        if self.kind == "llvm-mc":
            flags = [f"-triple={triple}", "-filetype=obj"]
            flags += [f"-mattr={feature}" for feature in target.llvm_features]
            flags += [f"-mcpu={cpu}"] if cpu else []
            return flags + (["-x86-asm-syntax=intel"] if intel else [])
        # clang's driver has no way to turn on every extension, so its assembler is run directly.
        flags = ["-cc1as", "-triple", triple, "-filetype", "obj"]
        for feature in target.llvm_features:
            flags += ["-target-feature", feature]
        flags += ["-target-cpu", cpu] if cpu else []
        return flags + (["-mllvm", "-x86-asm-syntax=intel"] if intel else [])

    def _diagnostics(self, done: subprocess.CompletedProcess[bytes]) -> list[Diagnostic]:
        lines = done.stderr.decode("utf-8", "replace").splitlines()
        found = []
        for line in lines:
            match = _ERROR.fullmatch(line)
            if match and match[1] in _STANDARD_INPUT:
                found.append(Diagnostic(int(match[2]), match[3]))
            elif match:
                place = "" if match[2] == "0" else f"{match[1]}:{match[2]}: "
                found.append(Diagnostic(None, place + match[3]))
        if found:
            return found
        said = next((line for line in lines if "error" in line.lower()), "no message")
        return [Diagnostic(None, f"{self.program} failed with status {done.returncode}: {said}")]


def find_assemblers(architecture: str) -> tuple[Assembler, ...]:
    """The newest of LLVM's assemblers, then GNU's; or just the one that `MCA_AS` names."""
    chosen = os.environ.get("MCA_AS")
    if chosen:
        base = os.path.basename(chosen)
        kind: Kind = "llvm-mc" if "llvm-mc" in base else "clang" if "clang" in base else "gnu"
        return (Assembler(chosen, kind, architecture),)
    found = _search(architecture, os.environ.get("PATH", os.defpath))
    if not found:
        package = f"binutils-{architecture.replace('_', '-')}-linux-gnu"
        raise McaError(
            f"found no assembler for {architecture}. Install llvm, clang or {package}, "
            "or name one in MCA_AS."
        )
    return found


@functools.cache
def _search(architecture: str, path: str) -> tuple[Assembler, ...]:
    gnu_names = [f"{architecture}-linux-gnu-as", f"{architecture}-unknown-linux-gnu-as"]
    if os.uname().sysname == "Linux" and os.uname().machine in _TARGETS[architecture].machines:
        gnu_names.insert(0, "as")
    llvm: list[tuple[int, Assembler]] = []
    gnu: list[Assembler] = []
    for folder in path.split(os.pathsep):
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in names:
            match = _LLVM_PROGRAM.fullmatch(name)
            if not match and name not in gnu_names:
                continue
            program = os.path.join(folder, name)
            real = os.path.realpath(program)
            if not os.access(program, os.X_OK) or os.path.basename(real) == "ccache":
                continue
            if match is None:
                gnu.append(Assembler(program, "gnu", architecture))
                continue
            version = re.search(r"(?:llvm|clang)-(\d+)", real)
            kind: Kind = "llvm-mc" if match[1] == "llvm-mc" else "clang"
            rank = int(match[2] or (version[1] if version else 0)) * 2 + (kind == "llvm-mc")
            llvm.append((rank, Assembler(program, kind, architecture)))
    newest = [max(llvm, key=lambda ranked: ranked[0])[1]] if llvm else []
    return (*newest, *gnu[:1])


def assemble(
    text: str,
    architecture: str,
    *,
    name: str = "<assembly>",
    intel: bool = False,
    cpu: str | None = None,
) -> bytes:
    """The ELF object for `text`, with every extension of the architecture allowed.

    `name` is what errors call the text. `intel` starts x86 text in Intel syntax. `cpu` chooses the
    no-ops that pad alignment. Of several refusals, the one with the fewest errors is raised.
    """
    refusals = []
    for assembler in find_assemblers(architecture):
        try:
            return assembler.assemble(text, name=name, intel=intel, cpu=cpu)
        except AssemblyError as error:
            refusals.append(error)
    raise min(refusals, key=lambda error: len(error.diagnostics))
