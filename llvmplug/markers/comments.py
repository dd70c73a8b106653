"""The `LLVM-MCA-BEGIN` and `LLVM-MCA-END` comments that mark regions in assembly."""

import re
from typing import NamedTuple

_MARKER = r"[ \t]*LLVM-MCA-(BEGIN|END)(.*)"


class CommentMarker(NamedTuple):
    """One such comment. The name is empty if it has none."""

    begins: bool
    name: str


def parse_comment(comment: str) -> CommentMarker | None:
    """The marker in a comment's text, which is given without its `#`, `//` or `/* */`."""
    match = re.match(_MARKER, comment)
    return CommentMarker(match[1] == "BEGIN", match[2].strip()) if match else None
