"""Finding and running a real assembler, for any architecture on any host.

LLVM's and GNU's assemblers each refuse some text that the other takes (new extensions, loose Intel
spellings), so one of each family is tried before an error is reported. A machine with
neither, as most Windows machines are, uses the one inside llvmlite.
"""

import contextlib
import functools
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from typing import Literal, NamedTuple

from llvmplug.arch.syntax import syntax_of
from llvmplug.errors import LimitError, McaError
from llvmplug.machine.architecture import ARCHITECTURES, host_machine

MAX_SECONDS = 600
MAX_OBJECT_BYTES = 2 << 30
MAX_MEMORY_BYTES = 8 << 30
# The first LLVM that knows every CPU that we do.
_KNOWS_OUR_CPUS = 22
_ERRORS_SHOWN = 10

Kind = Literal["llvm-mc", "clang", "gnu", "llvmlite"]


_LLVM_PROGRAM = re.compile(r"(llvm-mc|clang)(?:-(\d+))?(?:\.exe)?")
_ERROR = r"(.*?):(\d+):(?:\d+:)? (?:[Ff]atal )?[Ee]rror: (.*)"
_EXPANSION = r"<stdin>:(\d+):\d+: note: while in macro instantiation"
_STANDARD_INPUT = ("<stdin>", "{standard input}", "-", "<inline asm>")
_LLVMLITE_ERROR = r"(?m)^error: (<inline asm>:\d+:\d+:)"


class Subtarget(NamedTuple):
    """A CPU, and features such as "+sve" or "-neon" that change which extensions it has."""

    cpu: str
    features: tuple[str, ...] = ()


class AssemblerMessage(NamedTuple):
    """One error. `line` counts from 1 in the text given; it is None for an error elsewhere."""

    line: int | None
    message: str


class AssemblyError(McaError):
    """The assembler refused the text."""

    def __init__(self, name: str, text: str, diagnostics: Sequence[AssemblerMessage]) -> None:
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


class Assembler(NamedTuple):
    """One installed assembler."""

    program: str
    kind: Kind
    architecture: str
    # LLVM's major version, or 0 if it is not known.
    version: int = 0

    def assemble(
        self,
        text: str,
        *,
        name: str = "<assembly>",
        intel: bool = False,
        cpu: str | None = None,
        features: Sequence[str] | None = None,
    ) -> bytes:
        """The ELF object for `text`. Without `features`, every extension is allowed."""
        with tempfile.TemporaryDirectory(prefix="mca-") as folder:
            output = os.path.join(folder, "out.o")
            prefix = ".intel_syntax noprefix; " if intel and self.kind == "llvmlite" else ""
            status, messages = self._run(
                [*self._flags(intel, cpu, features), "-o", output], prefix + text, name
            )
            if status == 0 and os.path.exists(output):
                with open(output, "rb") as stream:
                    return stream.read()
            is_signalled = sys.platform != "win32" and status == -signal.SIGXFSZ
            if is_signalled or "File too large" in messages:
                limit = MAX_OBJECT_BYTES >> 30
                raise LimitError(f"{name} assembles to more than the limit of {limit} GiB")
            raise AssemblyError(name, text, self._diagnostics(status, messages))

    def _run(self, arguments: Sequence[str], text: str, name: str) -> tuple[int, str]:
        try:
            child = subprocess.Popen(
                [self.program, *arguments, "-"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=os.environ | {"LC_ALL": "C"},
            )
        except OSError as error:
            raise McaError(f"cannot run {self.program}: {error.strerror}") from None
        with child:
            try:
                _confine(child.pid)
                data = (text + "\n").encode("utf-8", "surrogateescape")
                messages = child.communicate(data, MAX_SECONDS)[1]
            except subprocess.TimeoutExpired:
                raise LimitError(f"assembling {name} took more than {MAX_SECONDS} s") from None
            finally:
                child.kill()
        return child.returncode, messages.decode("utf-8", "replace")

    def _flags(self, intel: bool, cpu: str | None, features: Sequence[str] | None) -> list[str]:
        syntax = syntax_of(self.architecture)
        features = syntax.llvm_features if features is None else features
        triple = f"{self.architecture}-linux-gnu"
        if self.kind == "gnu":
            return [*syntax.gnu_flags, *(["-msyntax=intel", "-mnaked-reg"] if intel else [])]
        if self.kind == "llvmlite":
            return [
                "-Pm",
                f"{__package__}.builtin_assembler",
                triple,
                cpu or "",
                ",".join(features),
            ]
        if self.kind == "llvm-mc":
            flags = [f"-triple={triple}", "-filetype=obj"]
            flags += [f"-mattr={feature}" for feature in features]
            flags += [f"-mcpu={cpu}"] if cpu else []
            return flags + (["-x86-asm-syntax=intel"] if intel else [])
        # clang's driver has no way to turn on every extension, so its assembler is run directly.
        flags = ["-cc1as", "-triple", triple, "-filetype", "obj"]
        for feature in features:
            flags += ["-target-feature", feature]
        flags += ["-target-cpu", cpu] if cpu else []
        return flags + (["-mllvm", "-x86-asm-syntax=intel"] if intel else [])

    def _diagnostics(self, status: int, messages: str) -> list[AssemblerMessage]:
        lines = re.sub(_LLVMLITE_ERROR, r"\1 error:", messages).splitlines()
        found = []
        for line in lines:
            match = re.fullmatch(_ERROR, line)
            if match and match[1] in _STANDARD_INPUT:
                found.append(AssemblerMessage(int(match[2]), match[3]))
            elif match:
                place = "" if match[1].startswith("<") else f"{match[1]}:{match[2]}: "
                found.append(AssemblerMessage(None, place + match[3]))
            elif found and (call := re.fullmatch(_EXPANSION, line)):
                found[-1] = AssemblerMessage(int(call[1]), found[-1].message)
        if found:
            return list(dict.fromkeys(found))
        last = lines[-1] if lines else "no message"
        said = next((line for line in lines if "error" in line.lower()), last)
        return [AssemblerMessage(None, f"{self.program} failed with status {status}: {said}")]


def _confine(process: int) -> None:
    """One `.zero` could fill the disk, and one `.include` the memory. Lower limits stay."""
    if sys.platform != "linux":  # the only system that lets one process limit another
        return
    import resource

    limits = {resource.RLIMIT_FSIZE: MAX_OBJECT_BYTES, resource.RLIMIT_AS: MAX_MEMORY_BYTES}
    with contextlib.suppress(OSError):
        for kind, most in limits.items():
            soft, hard = resource.getrlimit(kind)
            if not 0 <= soft < most:
                resource.prlimit(process, kind, (most, hard))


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
    machines = (architecture, *ARCHITECTURES[architecture].aliases)
    if sys.platform == "linux" and host_machine() in machines:
        gnu_names.insert(0, "as")
    starts = ("llvm-mc", "clang", *gnu_names)
    llvm: list[Assembler] = []
    gnu: list[Assembler] = []
    # LLVM's installer for Windows leaves the path alone by default.
    installed = [os.path.join(home, "LLVM", "bin")] if (home := os.getenv("PROGRAMFILES")) else []
    for folder in (*path.split(os.pathsep), *installed):
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        for name in [name for name in names if name.startswith(starts)]:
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
            major = int(match[2] or (version[1] if version else 0))
            llvm.append(Assembler(program, kind, architecture, major))
    llvm.sort(key=lambda each: (-each.version, each.kind != "llvm-mc"))
    if not llvm and not gnu and host_machine() in machines:
        return (Assembler(sys.executable, "llvmlite", architecture),)
    return (*llvm[:1], *gnu[:1])


def assemble(
    text: str,
    architecture: str,
    *,
    name: str = "<assembly>",
    intel: bool = False,
    cpu: str | None = None,
    subtarget: Subtarget | None = None,
    gnu_first: bool = False,
) -> bytes:
    """The ELF object for `text`, with every extension of the architecture allowed.

    `name` is what errors call the text. `intel` starts x86 text in Intel syntax. `cpu` chooses the
    no-ops that pad alignment. Of several refusals, the one with the fewest errors is raised.
    `subtarget` allows only its extensions, as llvm-mca does, if an assembler here knows its CPU.
    GNU's starts in a tenth of the time and memory, but a few of its encodings are not LLVM's.
    """
    assemblers = find_assemblers(architecture)
    restricts = syntax_of(architecture).llvm_features and assemblers[0].version >= _KNOWS_OUR_CPUS
    if subtarget and restricts:
        return assemblers[0].assemble(
            text, name=name, cpu=subtarget.cpu, features=subtarget.features
        )
    refusals = []
    for assembler in assemblers[:: -1 if gnu_first else 1]:
        try:
            return assembler.assemble(text, name=name, intel=intel, cpu=cpu)
        except AssemblyError as error:
            refusals.append(error.diagnostics)  # the error itself would keep every caller's data
    raise AssemblyError(name, text, min(refusals, key=len))
