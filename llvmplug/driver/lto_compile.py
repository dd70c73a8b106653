"""Compiling a marked source under -flto.

There is no code to point at until the link. So the object keeps debug information, asked for or
not, and a note that tells the link to resolve its regions.
"""

import os

from llvmplug.driver.session import Failed
from llvmplug.driver.twin import debug_flags
from llvmplug.driver.unit import Unit
from llvmplug.toolchain.header import wrapper_header


def compile_for_lto(unit: Unit) -> None:
    """Write the unit's object. Raises Failed."""
    session = unit.session
    if not _has_markers(unit):
        session.run("Compile", unit.plain(), quiet=unit.repeat)
        return
    if unit.source.is_preprocessed:
        session.warn(f"{unit.source.value} is built without regions: -flto needs the source itself")
        session.run("Compile", unit.plain(), quiet=unit.repeat)
        return
    from llvmplug.driver.lto_note import Note, encode_note
    from llvmplug.driver.source_check import SourceCheck

    check = SourceCheck(unit)
    pragmas = [pragma._replace(file=os.path.abspath(pragma.file)) for pragma in check.pragmas()]
    asked = session.command.has_debug_info
    note = encode_note(Note(unit.source.value, asked, pragmas))
    words = unit.plain() + wrapper_header(f'__MCA_LINK_NOTE="{note}"')
    words += ["-g"] if asked else [*debug_flags(unit), "-gno-split-dwarf"]
    if session.compiler.is_clang:  # or it drops a marker that follows a `return`
        words.append("-fno-eliminate-unused-debug-types")
    with session.step("Compile", words, quiet=unit.repeat) as step:
        markers = check.markers()
        step.finish()
    try:
        check.extents(markers or [])
    except Failed:
        os.unlink(unit.output)
        raise


def _has_markers(unit: Unit) -> bool:
    """Ask the preprocessor, because a file without markers must get no debug information."""
    if unit.survey.pragmas or unit.source.is_preprocessed:
        return True
    session = unit.session
    path = session.scratch("preprocessed")
    with session.timing.scope("Preprocess"):
        with session.start(unit.private_command("-E", path), quiet=True) as job:
            if job.wait():
                return False  # the real compile will say why
        with open(path, "rb") as stream:
            return b"__mca_region_" in stream.read()
