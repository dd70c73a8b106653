"""Adding records to a file and removing sections from it, leaving its program as it is."""

from collections.abc import Callable

from llvmplug.errors import McaError
from llvmplug.objects.elf import rewrite as elf
from llvmplug.objects.elf.file import ElfFile
from llvmplug.objects.magic import is_universal
from llvmplug.objects.model import Attachment, ObjectFile


def with_attachments(file: ObjectFile, attachments: list[Attachment]) -> bytes:
    """An object with these records, which a linker will keep or drop with their code."""
    if isinstance(file, ElfFile):
        return elf.attach_to_object(file, file.records_section, attachments)
    from llvmplug.objects.coff import rewrite as coff
    from llvmplug.objects.coff.file import CoffFile
    from llvmplug.objects.macho import rewrite as macho
    from llvmplug.objects.macho.file import MachOFile

    if isinstance(file, CoffFile):
        return coff.attach_to_object(file, attachments)
    assert isinstance(file, MachOFile)
    return macho.attach_to_object(file, attachments)


def each_changed(data: bytes, name: str, change: Callable[[bytes, str | None], bytes]) -> bytes:
    """The result of `change` for a file, or for each architecture of a universal one."""
    if not is_universal(data):
        return change(data, None)
    from llvmplug.objects.macho.universal import architecture_of, slices, with_slices

    parts = [(piece.of(data), architecture_of(piece.cputype)) for piece in slices(data, name)]
    return with_slices(data, name, [change(part, kind) if kind else part for part, kind in parts])


def with_records(file: ObjectFile, records: bytes) -> bytes:
    """A linked file with more records."""
    return elf.extend_section(_as_elf(file), file.records_section, records)


def without_sections(file: ObjectFile, drop: Callable[[str], bool]) -> bytes:
    """A linked file without the unloaded sections whose names `drop` accepts."""
    return elf.drop_sections(_as_elf(file), drop)


def _as_elf(file: ObjectFile) -> ElfFile:
    if not isinstance(file, ElfFile):
        raise McaError(f"{file.name} cannot be changed once it is linked, as only ELF files can")
    return file
