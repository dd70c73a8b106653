"""Recording a run in one call."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress

from llvmplug.errors import McaError
from llvmplug.inputs.load import Selection
from llvmplug.inputs.recording.file import write_recording
from llvmplug.machine.architecture import ARCHITECTURES
from llvmplug.machine.host import identify_host
from llvmplug.machine.memory.clock import core_hertz
from llvmplug.objects.files import open_file
from llvmplug.objects.magic import is_binary
from llvmplug.timing import NULL_TIMING, TimingManager
from llvmplug.trace.collection import Collection
from llvmplug.trace.emulated import emulate
from llvmplug.trace.launch import Launcher, find_program, in_recorder
from llvmplug.trace.modules import Modules
from llvmplug.trace.native import ptrace
from llvmplug.trace.native.tracer import Tracer

_FORBIDDEN = (
    "this system does not let mca trace a program (ptrace: {}). In a container, add "
    "--cap-add=SYS_PTRACE; check /proc/sys/kernel/yama/ptrace_scope, which must be 0 or 1; and do "
    "not run mca under a debugger. Or give --emulate, which needs QEMU and no ptrace."
)


def record_run(
    command: Sequence[str],
    output: str | os.PathLike[str],
    selection: Selection,
    emulated: bool = False,
    timing: TimingManager = NULL_TIMING,
) -> int:
    """Run a program, write its recording, and return its status: negative for a signal."""
    if not command:
        raise McaError("name a program to run, after --")
    path = find_program(command[0])
    _check_writable(output)
    host, cpu = identify_host()
    architecture = _architecture_of(path) or host
    if architecture not in ARCHITECTURES:
        raise McaError(f"programs for {architecture} cannot be recorded")
    emulated |= architecture != host or not ARCHITECTURES[host].records_natively

    def job(launcher: Launcher) -> int:
        modules = Modules(selection)
        with tempfile.TemporaryFile(buffering=0) as spool:
            collection = Collection(modules, spool)
            speed = None if emulated else core_hertz()
            run = emulate if emulated else _trace
            try:
                status = run(path, command, architecture, collection, launcher)
            except BaseException:
                with suppress(ChildProcessError):  # the program is left to finish in peace
                    while launcher.is_wanted():
                        os.wait()
                raise
            if status is None:
                return 0
            launcher.check_started(command[0])
            if not modules.regions and (modules.is_selective or modules.absent):
                raise McaError(modules.absent[-1] if modules.absent else "nothing was recorded")
            speed = speed and max(speed, core_hertz())
            made = collection.recording(architecture, path, status, cpu if speed else None, speed)
            write_recording(output, made)
        return status

    with timing.scope("Record"):
        return in_recorder(job)


def _trace(
    path: str, command: Sequence[str], architecture: str, into: Collection, launcher: Launcher
) -> int | None:
    def seize(pid: int) -> None:
        try:
            ptrace.request(ptrace.SEIZE, pid, ptrace.OPTIONS)
        except OSError as error:
            raise McaError(_FORBIDDEN.format(error.strerror)) from None

    return Tracer(launcher.start(path, command, seize), architecture, into).run(launcher.is_wanted)


def _architecture_of(path: str) -> str | None:
    """None for a script."""
    with suppress(PermissionError), open(path, "rb") as file:
        return open_file(path).architecture if is_binary(file.read(4096)) else None
    return None


def _check_writable(output: str | os.PathLike[str]) -> None:
    """Before a long run, and not after it."""
    folder = os.path.dirname(os.path.realpath(output))
    if os.path.isdir(output):
        raise McaError(f"{output} is a folder. Name a file for the recording.")
    if not os.path.exists(output) and not os.access(folder, os.W_OK):
        raise McaError(f"cannot write {output}: {folder} does not exist, or is not writable")
