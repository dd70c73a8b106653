"""Opening a file: telling its format, and finding the object files in it.

An archive holds many objects. A universal file of Apple's holds one file or archive for each of
several architectures, of which one is read.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple

from llvmplug.errors import McaError
from llvmplug.machine.architecture import ARCHITECTURES, host_architecture
from llvmplug.objects.elf.file import ElfFile
from llvmplug.objects.magic import (
    ELF,
    HEAD_SIZE,
    MACH_O,
    foreign_format,
    is_archive,
    is_coff,
    is_pe,
    is_universal,
)
from llvmplug.objects.model import Data, ObjectFile, load
from llvmplug.text import display_name

Source = str | os.PathLike[str] | bytes

_IMPORT_ENTRY = b"\0\0\xff\xff\0\0"  # a member of an import library, which names one function


class Member(NamedTuple):
    """An object file, alone or from an archive."""

    file: ObjectFile
    name: str | None  # within the archive
    path: str | None  # of the file on disk, near which its debug files may lie


def open_file(path: str, architecture: str | None = None) -> ObjectFile:
    """The object file at `path`; of a universal file, the one for `architecture`."""
    return parse(_slice(load(path), path, architecture, []), path)


def debug_folders() -> list[str]:
    """The folders in which the user keeps debug files."""
    return [*filter(None, os.environ.get("MCA_DEBUG_PATH", "").split(os.pathsep))]


def source_name(source: Source, label: str | None = None) -> str:
    """What to call `source` in a message."""
    return label or ("the object" if isinstance(source, bytes) else display_name(source))


def members(
    source: Source, name: str, warnings: list[str], architecture: str | None = None
) -> Iterator[Member]:
    """The object files in `source`. Members of an archive that cannot be read become warnings.

    `architecture` chooses within a universal file, and has no effect on any other.
    """
    data: Data
    if isinstance(source, bytes):
        data, path = source, name if os.path.isfile(name) else None
    else:
        data, path = load(source), os.fspath(source)
    data = _slice(data, name, architecture, warnings)
    if is_archive(data):
        yield from _archive_members(data, name, path, architecture, warnings)
        return
    file = parse(data, name)
    if file.is_debug_file:
        raise McaError(f"{name} has no code. Name the program, and keep its dSYM beside it.")
    yield Member(file, None, path)


def _archive_members(
    data: Data, name: str, path: str | None, wanted: str | None, warnings: list[str]
) -> Iterator[Member]:
    from llvmplug.objects.archives import archive_entries

    problems = []
    architecture, has_code, has_imports = None, False, False
    try:
        for member, read in archive_entries(data, name, os.path.dirname(path or "")):
            try:
                contents, title = read(), f"{name}({member})"
                if contents[: len(_IMPORT_ENTRY)] == _IMPORT_ENTRY:
                    has_imports = True
                    continue
                file = parse(_slice(contents, title, architecture or wanted, warnings), title)
                if file.architecture != (architecture := architecture or file.architecture):
                    raise McaError(f"{file.name} is for another architecture than the first member")
            except McaError as error:
                problems.append(str(error))
            else:
                has_code = has_code or any(section.is_code for section in file.sections)
                yield Member(file, member, path)
    except McaError as error:
        problems.append(str(error))
    if has_imports and not has_code:
        raise McaError(f"{name} is an import library, which has no code. Analyse its DLL.")
    if not architecture:
        raise McaError(problems[0] if problems else f"{name} is an empty archive")
    warnings += problems


def _slice(data: Data, name: str, architecture: str | None, warnings: list[str]) -> Data:
    """Of a universal file, the part for `architecture`, or else for the host if it has one."""
    if not is_universal(data):
        return data
    from llvmplug.objects.macho.universal import architecture_of, cpu_title, slices

    found = slices(data, name)
    usable = {architecture_of(piece.cputype): piece for piece in reversed(found)}
    usable.pop(None, None)
    titles = " and ".join(dict.fromkeys(cpu_title(piece.cputype) for piece in found))
    if not usable:
        raise McaError(f"{name} has code only for {titles}, which is not supported")
    if architecture and architecture not in usable:
        raise McaError(
            f"{name} has code for {titles}, and none for {ARCHITECTURES[architecture].title}. "
            'Choose another CPU; "mca cpus" lists them.'
        )
    piece = usable.get(architecture or host_architecture().name) or [*usable.values()][-1]
    if not architecture and len(usable) > 1:
        warnings.append(
            f"{name} has code for {titles}. This is the {cpu_title(piece.cputype)}; "
            "--cpu chooses between them."
        )
    return piece.of(data)


def parse(data: Data, name: str) -> ObjectFile:
    """The object file that has these bytes. The readers of other formats than ELF load late."""
    head = data[:HEAD_SIZE]
    if head.startswith(ELF):
        return ElfFile(data, name)
    if head.startswith(MACH_O):
        from llvmplug.objects.macho.file import MachOFile

        return MachOFile(data, name)
    if is_pe(head):
        from llvmplug.objects.coff.pe import PeFile

        return PeFile(data, name)
    if is_coff(head):
        from llvmplug.objects.coff.file import CoffFile

        return CoffFile(data, name)
    if what := foreign_format(head):
        raise McaError(f"{name} is {what}.")
    raise McaError(f"{name} is not an ELF, Mach-O or PE file" if head else f"{name} is empty")
