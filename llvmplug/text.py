"""Reading users' files as people save them: any common encoding and line ending."""

import codecs
import os
import sys

from llvmplug.errors import LimitError, McaError

MAX_INPUT_BYTES = 1 << 30
STANDARD_INPUT = "-"

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CHUNK_BYTES = 1 << 20


def display_name(path: str | os.PathLike[str]) -> str:
    """What to call `path` in a message."""
    return "<stdin>" if path == STANDARD_INPUT else os.fspath(path)


def read_input(path: str | os.PathLike[str]) -> bytes:
    """The bytes of a file, a pipe or, for "-", standard input."""
    name = display_name(path)
    chunks = []
    try:
        if path == STANDARD_INPUT and sys.stdin is None:
            raise McaError("standard input is closed")
        source = sys.stdin.fileno() if path == STANDARD_INPUT else path
        with open(source, "rb", closefd=path != STANDARD_INPUT) as stream:
            known_size = os.fstat(stream.fileno()).st_size
            size = 0
            while max(size, known_size) <= MAX_INPUT_BYTES:
                chunks.append(stream.read(_CHUNK_BYTES))
                if not chunks[-1]:
                    return b"".join(chunks)
                size += len(chunks[-1])
                if size == _CHUNK_BYTES and not known_size and not any(chunks[0]):
                    raise McaError(f"{name} holds nothing but zero bytes")
    except IsADirectoryError:
        raise McaError(f"{name} is a folder. Name a file in it.") from None
    except OSError as error:
        raise McaError(f"cannot read {name}: {error.strerror}") from None
    raise LimitError(f"{name} is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB. Split it.")


def decode_text(data: bytes, name: str) -> str:
    """`data` as text with no byte-order mark, whose lines end in "\\n" and keep their numbers."""
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise McaError(f"{name} is not valid {encoding.upper()}: {error.reason}") from None
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise McaError(f"{name} is not a text file: it holds zero bytes")
    # Marks also turn up in the middle of files that were joined, and DOS ends a file with Ctrl-Z.
    text = text.replace("\ufeff", "").removesuffix("\x1a")
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text


def read_text(path: str | os.PathLike[str]) -> str:
    """The text of a file, a pipe or, for "-", standard input."""
    return decode_text(read_input(path), display_name(path))


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Without a mark, mostly-ASCII UTF-16 shows itself by a zero in every other byte.
    even, odd = data[0:512:2], data[1:512:2]
    for low, high, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        if 2 * high.count(0) > len(high) and 0 not in low:
            return encoding
    return None
