"""Looking after the files that a command writes."""

import os
import stat

from llvmplug.driver.session import Failed

PENDING_SECTION = ".mca_pending"  # see mca_wrapper.h


def is_special(path: str) -> bool:
    """Whether `path` is standard output, a device or a pipe, which cannot be read back."""
    if path in ("-", "/dev/stdout") or path.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    try:
        return not stat.S_ISREG(os.stat(path).st_mode)
    except OSError:
        return False


class UnfinishedOutputs:
    """A context manager that removes what was written to `paths` if a signal ends the work."""

    def __init__(self, paths: list[str]) -> None:
        self._before = {path: _version(path) for path in paths}

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if error is None or (isinstance(error, Failed) and error.status > 0):
            return
        for path, before in self._before.items():
            if not is_special(path) and _version(path) not in (before, None):
                os.unlink(path)


def awaits_regions(path: str) -> bool:
    """Whether a linked file has PENDING_SECTION.

    Every link asks, so this reads the section names itself and spares importing the ELF reader.
    """

    def read(offset: int, size: int) -> bytes:
        stream.seek(offset)
        return stream.read(min(size, 1 << 24))

    def number(offset: int, size: int) -> int:
        return int.from_bytes(read(offset, size), "little")

    try:
        with open(path, "rb") as stream:
            if read(0, 6) != b"\x7fELF\2\1":
                return False
            header = number(0x28, 8) + 64 * number(0x3E, 2)  # e_shoff, e_shstrndx
            names = read(number(header + 0x18, 8), number(header + 0x20, 8))  # sh_offset, sh_size
    except (OSError, OverflowError, ValueError):
        return False
    return f"{PENDING_SECTION}\0".encode() in names


def _version(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
