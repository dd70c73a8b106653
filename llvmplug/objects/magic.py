"""Telling a binary's format by its first bytes, without loading the reader of any."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from llvmplug.objects.model import Data

PDB = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
ARCHIVE, THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"

HEAD_SIZE = 64
ELF = b"\x7fELF"
MACH_O = b"\xcf\xfa\xed\xfe"
_UNIVERSAL = (b"\xca\xfe\xba\xbe\0\0\0", b"\xca\xfe\xba\xbf\0\0\0")
_FIRST_JAVA_VERSION = 45  # a class file has a universal file's magic, then this instead of a count
# An object has no magic. It starts with its machine: x86-64, AArch64, Arm64EC, x86 or 32-bit Arm.
_COFF = (b"\x64\x86", b"\x64\xaa", b"\x41\xa6", b"\x4c\x01", b"\xc4\x01", b"\0\0\xff\xff")
_BITCODE = "LLVM bitcode, which has no machine code yet. Analyse the linked program"
_FOREIGN = {
    b"\xce\xfa\xed\xfe": "a 32-bit Mach-O file. Only 64-bit code is supported",
    b"\xfe\xed\xfa": "a Mach-O file for PowerPC, which is not supported",
    b"dyld_v1": "Apple's cache of shared libraries. Extract the library that you want",
    b"\0asm": "a WebAssembly module. Only ELF, Mach-O and PE files are supported",
    b"BC\xc0\xde": _BITCODE,
    b"\xde\xc0\x17\x0b": _BITCODE,
    PDB: "a PDB, which has no code. Name the program or DLL, and keep the PDB beside it",
}


def foreign_format(head: bytes) -> str | None:
    """What a file that starts so is, if it is of a known format that we cannot read."""
    if head.startswith(_UNIVERSAL[0]) and not is_universal(head):
        return "a Java class, which has no machine code"
    return next((what for magic, what in _FOREIGN.items() if head.startswith(magic)), None)


def is_pe(head: bytes) -> bool:
    """Whether a file that starts so is a program or DLL of Windows."""
    return head.startswith(b"MZ") and 0 in head[:HEAD_SIZE]  # assembly may start with "MZ" too


def is_coff(head: bytes) -> bool:
    """Whether a file that starts so is an object of Windows."""
    has_no_optional_header = head[16:18] == b"\0\0" or head.startswith(b"\0")
    return head.startswith(_COFF) and has_no_optional_header


def is_archive(data: "Data") -> bool:
    """Whether a file that starts so is an archive."""
    return data[: len(ARCHIVE)] in (ARCHIVE, THIN_ARCHIVE)


def is_universal(data: "Data") -> bool:
    """Whether a file that starts so is a universal file."""
    return data[:7] in _UNIVERSAL and data[7:8] < bytes([_FIRST_JAVA_VERSION])


def is_binary(head: bytes) -> bool:
    """Whether a file that starts so is a binary of some known format, supported or not."""
    kinds = (is_archive, is_universal, is_pe, is_coff, foreign_format)
    return head.startswith((ELF, MACH_O)) or any(is_kind(head) for is_kind in kinds)
