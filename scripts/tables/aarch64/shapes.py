"""The vector width and element size of each AArch64 opcode, read from its registers' suffixes."""

import re

from tables.aarch64.accesses import VECTOR_BYTES
from tables.aarch64.spelling import BYTES, Spelling

# These are written with some element size, and work the same on any.
WHOLE_REGISTER = r"and orr orn eor3? bic bi[ft] n?bsl\w* bcax mvn ext movprfx"


def shape(spelling: Spelling) -> tuple[int, int]:
    """Bits of packed work, 0 if scalar, and bits of an element, 0 if unknown."""
    text = re.sub(r"\{[^}]*\}\[\d+\]", lambda lane: lane[0].replace("v", ""), spelling.sample)
    vectors = [
        (int(lanes) * BYTES[letter] if lanes else VECTOR_BYTES, BYTES[letter])
        for kind, lanes, letter in re.findall(r"\b(v|z)\w+\.(\d*)([bhsdq])\b", text)
        if lanes or kind == "z"
    ]
    if vectors:
        width, element = (8 * max(sizes) for sizes in zip(*vectors, strict=True))
        return width, 0 if spelling.is_any(WHOLE_REGISTER) or element > 64 else element
    if re.search(r" [qz]\d", text):
        return 8 * VECTOR_BYTES, 0
    scalars = re.findall(r" ([hsd])\d", text)
    is_arithmetic = not spelling.is_any(r"(ld|st)\w+")
    return 0, max((8 * BYTES[letter] for letter in scalars if is_arithmetic), default=0)
