"""Capstone 5's C interface, from the library that its Python package carries.

Importing the package itself loads the constants of every architecture that it knows, which takes
longer than analysing a small region.
"""

import ctypes
import os
import sys
from functools import cache, partial
from importlib.machinery import PathFinder
from threading import Lock

from llvmplug.errors import McaError

_MAJOR_VERSION = 5
_FILE_NAME = {"win32": "capstone.dll", "darwin": "libcapstone.dylib"}.get(
    sys.platform, "libcapstone.so"
)
_OPTION_SYNTAX, _SYNTAX_ATT = 1, 2


class _Instruction(ctypes.Structure):
    """cs_insn."""

    _fields_ = (
        ("id", ctypes.c_uint),
        ("address", ctypes.c_uint64),
        ("size", ctypes.c_uint16),
        ("bytes", ctypes.c_ubyte * 24),
        ("mnemonic", ctypes.c_char * 32),
        ("operands", ctypes.c_char * 160),
        ("detail", ctypes.c_void_p),
    )


def _library_path() -> str:
    package = PathFinder.find_spec("capstone")
    for folder in (package and package.submodule_search_locations) or ():
        if os.path.exists(path := os.path.join(folder, "lib", _FILE_NAME)):
            return path
    import capstone  # a distribution's package, which knows where the system's library is

    return str(capstone._cs._name)


@cache
def _library() -> ctypes.PyDLL:
    # A call is too short to be worth letting go of the interpreter's lock.
    library = ctypes.PyDLL(_library_path())
    if library.cs_version(None, None) >> 8 != _MAJOR_VERSION:
        raise McaError('this needs capstone 5. Run: pip install "capstone>=5,<6"')
    library.cs_disasm_iter.restype = ctypes.c_bool
    return library


class Capstone:
    """A disassembler for one architecture and syntax, by capstone's numbers."""

    def __init__(self, architecture: int, mode: int, att: bool) -> None:
        self._handle = ctypes.c_size_t()
        if _library().cs_open(architecture, mode, ctypes.byref(self._handle)):
            raise McaError("the installed capstone was built without this architecture")
        if att:
            _library().cs_option(self._handle, _OPTION_SYNTAX, ctypes.c_size_t(_SYNTAX_ATT))
        # Making the arguments of a call takes longer than the call, so all calls share these.
        self._code, self._size = ctypes.c_char_p(), ctypes.c_size_t()
        self._address, self._found = ctypes.c_uint64(), _Instruction()
        pointers = map(ctypes.byref, (self._code, self._size, self._address, self._found))
        self._disassemble = partial(_library().cs_disasm_iter, self._handle, *pointers)
        self._lock = Lock()

    def text(self, code: bytes, address: int) -> tuple[str, str] | None:
        """The mnemonic and operands, if capstone reads all of `code` as one instruction."""
        with self._lock:
            self._code.value, self._size.value, self._address.value = code, len(code), address
            self._disassemble()
            if self._size.value:  # bytes are left
                return None
            return self._found.mnemonic.decode(), self._found.operands.decode()
