"""Taking a static library apart, in the formats of GNU, BSD (and so Apple) and Microsoft."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

from llvmplug.errors import McaError
from llvmplug.objects.magic import ARCHIVE, THIN_ARCHIVE
from llvmplug.objects.model import Data, load

_MEMBER_HEADER_SIZE = 60
# The members that hold long names and indexes of symbols.
_TABLES = (b"/", b"//", b"/SYM64/", b"/<ECSYMBOLS>/", b"/<HYBRIDMAP>/", b"/<XFGHASHMAP>/")
_LONG_NAME = re.compile(rb"[^\n\0]*")  # GNU ends one with a newline, and Microsoft with a zero


def archive_entries(data: Data, name: str, folder: str) -> Iterator[tuple[str, Callable[[], Data]]]:
    """Each member's name, and a function that gives its bytes or raises McaError.

    A thin archive holds no bytes, only paths that count from its `folder`. If an ordinary archive
    was added to it, an entry names that archive and the position of one of its members.
    """
    inner = cache(_members_by_position)
    for entry in _entries(data, name):
        path = os.path.join(folder, entry.name)
        if entry.contents is not None:
            yield entry.name, partial(bytes, entry.contents)
        elif entry.origin is None:
            yield entry.name, partial(load, path)
        elif (member := inner(path).get(entry.origin)) and member.contents is not None:
            yield f"{entry.name}({member.name})", partial(bytes, member.contents)
        else:
            raise McaError(f"{path} has changed since it was added to the thin archive {name}")


class _Entry(NamedTuple):
    name: str
    position: int  # of its header
    contents: Data | None  # None in a thin archive
    origin: int | None  # its position in the archive `name`, if it lies in one


def _members_by_position(path: str) -> dict[int, _Entry]:
    return {entry.position: entry for entry in _entries(load(path), path)}


def _entries(data: Data, name: str) -> Iterator[_Entry]:
    thin = data[: len(ARCHIVE)] == THIN_ARCHIVE
    following = len(ARCHIVE)
    long_names = b""
    while (position := following) < len(data):
        header = data[position : position + _MEMBER_HEADER_SIZE]
        title, digits = header[:16].rstrip(), header[48:58].strip()
        is_table = title in _TABLES
        stored = int(digits) if digits.isdigit() and (is_table or not thin) else 0
        start = position + _MEMBER_HEADER_SIZE
        if header[58:] != b"`\n" or not digits.isdigit() or start + stored > len(data):
            raise McaError(f"{name} is truncated or corrupt: bad member at offset {position:#x}")
        contents = data[start : start + stored]
        following = start + stored + stored % 2
        # GNU ar may leave the "/" of an overwritten short name at the end of the field.
        offset, _, origin = title.partition(b" ")[0][1:].removesuffix(b"/").partition(b":")
        if title == b"//":
            long_names = contents
        elif title.startswith(b"/") and offset.isdigit():
            title = found[0] if (found := _LONG_NAME.match(long_names, int(offset))) else b""
        elif title.startswith(b"#1/") and title[3:].isdigit():
            length = int(title[3:])
            title, contents = contents[:length], contents[length:]
        if not is_table and not title.startswith(b"__.SYMDEF"):
            member = os.fsdecode(title.partition(b"\0")[0].removesuffix(b"/"))
            nested = int(origin) if header.startswith(b"/") and origin.isdigit() else None
            yield _Entry(member, position, None if thin else contents, nested)
