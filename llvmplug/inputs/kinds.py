"""What a user's file is. This is the only place that decides it.

A command names the kinds that it takes, as in `open_input(path, Binary, Assembly)`, and gets one of
them or an error that says what the file is instead. Binary kinds are told by their first bytes, and
are not read here, since their readers touch only what they need. Text is read once, because a pipe
cannot be read again. Text that shows no sign of another kind goes to the reader of the kind that
the command takes, which can say best what is wrong with it.

To add a kind, give it a class and a title here, and a test in `_binary` or `_text`.
"""

import os
import re
import stat
from typing import NamedTuple, TypeVar, overload

from llvmplug.errors import McaError
from llvmplug.objects.magic import is_binary
from llvmplug.text import STANDARD_INPUT, decode_text, display_name, read_input

RECORDING_MAGIC = b"\x89mcarun\n"

_HEAD_BYTES = 4096
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".ll")  # those that mca-cc builds
_USUAL_SUFFIXES = ("", ".s", ".asm", ".txt", ".csv", ".tsv", ".json")  # those of no language
_JSON = r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[]["{\d]|$))'  # x86 assembly may begin with `{vex}`


class Binary(NamedTuple):
    """An executable, library, object or archive."""

    name: str
    # Its path, near which its debug files may lie; or its bytes, if it is no file.
    source: str | bytes


class Recorded(NamedTuple):
    """What `mca record` wrote."""

    name: str
    source: str | bytes  # its path, or its bytes if it is no file


class Assembly(NamedTuple):
    """Assembly, or a disassembler's listing."""

    name: str
    text: str


class BlockList(NamedTuple):
    """Blocks of machine code in hex."""

    name: str
    text: str


class SavedReport(NamedTuple):
    """What `--json` printed."""

    name: str
    text: str


class Jitted(NamedTuple):
    """A function that Numba compiled."""

    name: str
    function: object


Input = Binary | Recorded | Assembly | BlockList | SavedReport | Jitted
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")

# What to call each kind, and the command that is meant for it.
_TITLES: dict[type, tuple[str, str]] = {
    Binary: ("a binary", "analyze"),
    Recorded: ("a recording", "analyze"),
    Assembly: ("assembly", "analyze"),
    BlockList: ("a list of blocks", "blocks"),
    SavedReport: ("JSON, such as a saved report", "diff"),
}


@overload
def open_input(source: object, a: type[A], /) -> A: ...
@overload
def open_input(source: object, a: type[A], b: type[B], /) -> A | B: ...
@overload
def open_input(source: object, a: type[A], b: type[B], c: type[C], /) -> A | B | C: ...
@overload
def open_input(
    source: object, a: type[A], b: type[B], c: type[C], d: type[D], /
) -> A | B | C | D: ...
def open_input(source: object, /, *kinds: type) -> object:
    """The input that a path, "-", some bytes or a function is, which must be one of `kinds`."""
    opened = _open(source, kinds)
    if type(opened) in kinds:
        return opened
    taken = " or ".join(_TITLES[kind][0] for kind in kinds if kind in _TITLES)
    if isinstance(opened, Jitted):
        raise McaError(f"cannot read {opened.name}. Give the path or the bytes of {taken}.")
    title, command = _TITLES[type(opened)]
    raise McaError(f'{opened.name} is {title}, not {taken}. "mca {command}" reads it.')


def _open(source: object, kinds: tuple[type, ...]) -> Input:
    if isinstance(source, Input):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        name, data = "<bytes>", bytes(source)
    elif isinstance(source, str | os.PathLike):
        name = display_name(source)
        if binary := _binary(_head(source), name, os.fspath(source)):
            return binary
        data = read_input(source)
    else:
        return Jitted(f"a {type(source).__name__}", source)
    return _binary(data[:_HEAD_BYTES], name, data) or _text(data, name, kinds)


def _head(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of a file. Those of a pipe would be lost, so it has none."""
    try:
        if path == STANDARD_INPUT or not stat.S_ISREG(os.stat(path).st_mode):
            return b""
        with open(path, "rb") as stream:
            return stream.read(_HEAD_BYTES)
    except OSError:
        return b""  # reading it in earnest will say why


def _binary(head: bytes, name: str, source: str | bytes) -> Input | None:
    if head.startswith(RECORDING_MAGIC):
        return Recorded(name, source)
    return Binary(name, source) if is_binary(head) else None


def _text(data: bytes, name: str, kinds: tuple[type, ...]) -> Input:
    suffix = os.path.splitext(name)[1].lower()
    if suffix in _SOURCE_SUFFIXES:
        raise McaError(
            f"{name} is source code, and mca reads machine code. "
            f'Build it first, as in "mca-cc -O2 -c {name}", and name the output.'
        )
    if suffix not in _USUAL_SUFFIXES:
        from llvmplug import languages

        if language := languages.of_file(name):
            raise McaError(
                f"{name} is source code, and mca reads machine code. "
                f"Build it with {language.debug_setting}, and name the output."
            )
    if not data and Assembly in kinds:
        raise McaError(f"{name} is empty")
    try:
        text = decode_text(data, name)
    except McaError as error:
        also = ", nor a binary of a format that mca knows" if Binary in kinds else ""
        raise McaError(f"{error}{also}") from None
    if suffix == ".json" or re.match(_JSON, text):
        return SavedReport(name, text)
    if BlockList in kinds:
        from llvmplug.inputs.block_list import is_block_list

        if Assembly not in kinds or is_block_list(text):
            return BlockList(name, text)
    return BlockList(name, text) if suffix in (".csv", ".tsv") else Assembly(name, text)
