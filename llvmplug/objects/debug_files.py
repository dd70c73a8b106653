"""Finding the file that a binary's symbols and debug information were moved to."""

import os
from typing import TYPE_CHECKING

from llvmplug.errors import McaError
from llvmplug.objects.files import debug_folders, open_file
from llvmplug.objects.image import Image
from llvmplug.objects.magic import PDB
from llvmplug.objects.model import ObjectFile, load

if TYPE_CHECKING:
    from llvmplug.objects.debug_info import DebugInfo


def find_debug_file(file: ObjectFile, path: str | None, warnings: list[str]) -> ObjectFile | None:
    """The first that its format's conventions lead to. One from another build is passed over."""
    problems: dict[str, str] = {}  # by real path, since several conventions may lead to one file
    for candidate in file.debug_file_paths(path, debug_folders()):
        if not os.path.isfile(candidate) or (path and os.path.samefile(candidate, path)):
            continue
        try:
            found = _open(candidate, file)
            if file.is_described_by(found) and not found.is_relocatable:
                return found
            problem = f"{candidate} is not used: it is from another build than {file.name}"
        except McaError as error:
            problem = str(error)
        problems.setdefault(os.path.realpath(candidate), problem)
    warnings += problems.values()
    if file.debug_file_name and not problems and not file.section(file.records_section):
        warnings.append(
            f"the source lines and function names of {file.name} are in {file.debug_file_name}, "
            "which was not found. Put it in the same folder, or name its folder in MCA_DEBUG_PATH."
        )
    return None


def _open(path: str, program: ObjectFile) -> ObjectFile:
    if (data := load(path))[: len(PDB)] != PDB:
        return open_file(path, program.architecture)
    from llvmplug.objects.codeview.pdb import PdbFile

    return PdbFile(data, path, program)


def read_debug_info(
    image: Image, debug_file: ObjectFile | None, path: str | None
) -> "DebugInfo | None":
    """The debug information of the file at `path`, which `debug_file` holds if it has one.

    Each reader is imported only for a file that needs it.
    """
    file = debug_file or image.file
    if file.has_dwarf:
        from llvmplug.objects.dwarf.info import DwarfInfo

        return DwarfInfo(Image(debug_file) if debug_file else image, path)
    if file.has_codeview:
        from llvmplug.objects.codeview.info import read_codeview

        return read_codeview(image, file)
    if image.file.debug_map:
        from llvmplug.objects.debug_map import DebugMap

        return DebugMap(image.file, [os.path.dirname(path or ""), *debug_folders()])
    return None
