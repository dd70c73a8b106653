"""The text of source lines, where the files are still at hand."""

import os
import stat

from llvmplug.analysis.results import Source
from llvmplug.errors import McaError
from llvmplug.text import read_text

MAX_SOURCE_BYTES = 32 << 20


class SourceFiles:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def line(self, source: Source) -> str | None:
        """The line, not yet made printable; None if it cannot be read."""
        if source.file not in self._files:
            self._files[source.file] = _read_lines(source.file)
        lines = self._files[source.file]
        return lines[source.line - 1] if 0 < source.line <= len(lines) else None


def _read_lines(path: str) -> list[str]:
    # The name comes from a binary, and may be that of a pipe or a device.
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and 0 < status.st_size <= MAX_SOURCE_BYTES:
            return read_text(os.path.abspath(path)).split("\n")
    except (OSError, ValueError, McaError):
        pass
    return []
