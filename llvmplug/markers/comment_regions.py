"""The regions that `LLVM-MCA-BEGIN` and `-END` comments mark, by llvm-mca's rules of text order."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from llvmplug.errors import McaError
from llvmplug.markers.comments import CommentMarker, parse_comment

# `#` starts a comment in x86 assembly, and also an immediate in AArch64's.
_STRING_OR_COMMENT = r'"(?:[^"\\\n]|\\.)*+"?|\'.\'|(?:#(?![-+(:\d])|//)(.*)|/\*((?s:.*?))(?:\*/|\Z)'


class CommentRegion(NamedTuple):
    """The lines of the two comments, from 1. An instruction before a comment on its line is
    before it. `begin` is 0 at the top of the file, and `end` is None at the bottom.
    """

    name: str
    begin: int
    end: int | None


def comment_regions(text: str, source_name: str = "<assembly>") -> tuple[CommentRegion, ...]:
    """The regions of `text` in the order in which they begin; none if it has no markers."""
    if "LLVM-MCA-" not in text:
        return ()
    found = []
    line, counted = 1, 0
    for match in re.finditer(_STRING_OR_COMMENT, text):
        if marker := parse_comment(match[1] or match[2] or ""):
            line += text.count("\n", counted, match.start())
            counted = match.start()
            found.append((marker, line))
    return tuple(
        CommentRegion(
            "" if begin is None else found[begin][0].name,
            0 if begin is None else found[begin][1],
            None if end is None else found[end][1],
        )
        for begin, end in pair_comments(found, source_name)
    )


def pair_comments(
    found: Iterable[tuple[CommentMarker, int]], source_name: str
) -> list[tuple[int | None, int | None]]:
    """Given markers and their lines, the indices of each region's two. None is the file's edge."""
    pairs: dict[int | None, int | None] = {}
    opened: dict[str, int] = {}
    for index, (marker, line) in enumerate(found):
        called = f'named "{marker.name}"' if marker.name else "without a name"
        if marker.begins:
            if opened.setdefault(marker.name, index) != index:
                raise McaError(
                    f"{source_name}:{line}: a region {called} is already open. "
                    "Regions that overlap need different names."
                )
            pairs[index] = None
        elif marker.name in opened:
            pairs[opened.pop(marker.name)] = index
        elif not marker.name and len(opened) == 1:
            pairs[opened.popitem()[1]] = index
        elif not marker.name and not pairs:
            pairs[None] = index
        elif not marker.name and opened:
            raise McaError(
                f"{source_name}:{line}: {len(opened)} regions are open, so LLVM-MCA-END "
                "must name the one that it ends"
            )
        else:
            which = f" {called}" if marker.name else ""
            raise McaError(f"{source_name}:{line}: LLVM-MCA-END, but no region{which} is open")
    return list(pairs.items())
