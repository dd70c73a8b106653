"""Turns assembly as people paste it into assembly that a GNU-style assembler for ELF takes.

Each kind has a module that recognises it and rewrites it line for line, so that messages and
reports keep the user's line numbers. Text that is already in order passes through at the cost of a
few searches.
"""

import re
from typing import NamedTuple

_SPACES = "[\u00a0\u2000-\u200a\u202f]"
_OSACA = r"((?:#|//|;)[ \t]*)OSACA-(BEGIN|END)"
# On AArch64, OSACA's byte markers are a move of 111 or 222, and a nop in the wrong byte order.
_OSACA_BYTES = (
    r"mov[ \t]+x1,[ \t]*#?(111|222)\b.*\n[ \t]*\.byte[ \t]+213,[ \t]*3,[ \t]*32,[ \t]*31.*"
)


class _Sign(NamedTuple):
    """A pattern, and strings of which every match holds one. Most text is spared the pattern."""

    pattern: str
    clues: tuple[str, ...]

    def is_in(self, text: str) -> bool:
        has_clue = any(clue in text for clue in self.clues)
        return has_clue and bool(re.search(self.pattern, text, re.MULTILINE))


_DISASSEMBLY = _Sign(
    r"^(?:=>|->)?[ \t]*(?:0x[\da-f]+(?: <.*?>)?:[ \t]|[\da-f]+:(?:\t| [\da-f]{2}| {2,}\t)"
    r"|[\da-f]{8,16} <.*>:$)",
    (": ", ":\t", ">:"),
)
_MASM = _Sign(
    r"^\$L\w+@|^\S+[ \t]+(?:PROC|ENDP|SEGMENT)\b|^[ \t]*npad\b|\bSHORT \$",
    ("$L", "PROC", "ENDP", "SEGMENT", "npad", "SHORT $"),
)
_OTHER_FORMAT = _Sign(
    r"__TEXT,|\.subsections_via|\.build_version|@(?:GOT)?PAGE|\.endef\b|\.seh_|@feat\.00"
    r"|__\w+@[\da-f]",
    ("__TEXT,", ".subsections_via", ".build_version", "@", ".endef", ".seh_"),
)
_DEMANGLED = _Sign(
    r"^[^\s#;/.][^\n#;\"]*[)\]>](?: const| &+)*:|::", ("):", "]:", ">:", "const:", "&:", "::")
)


class Cleaned(NamedTuple):
    """A text that can be assembled."""

    text: str
    names: dict[str, str] = {}  # noqa: RUF012 - the names that symbols in it stand for
    # The same with each instruction as its bytes, if a disassembler gave them all.
    exact: str | None = None


def cleaned(text: str) -> Cleaned:
    """`text`, whatever wrote it."""
    if not text.isascii():
        text = re.sub(_SPACES, " ", text)
    if "OSACA-" in text:
        text = re.sub(_OSACA, r"\1LLVM-MCA-\2", text)
    text = text.replace("OFFSET FLAT:", "OFFSET ")  # GNU as knows FLAT only after a directive
    if "213" in text:
        text = re.sub(
            _OSACA_BYTES, lambda m: f"// LLVM-MCA-{'BEGIN' if m[1] == '111' else 'END'}\n", text
        )
    sample = text[: 1 << 16]
    if _DISASSEMBLY.is_in(sample):
        from llvmplug.inputs.assembly.pasted.disassembly import from_disassembly

        if found := from_disassembly(text):
            return Cleaned(*found)
    is_masm = _MASM.is_in(sample)
    if not (is_masm or _OTHER_FORMAT.is_in(sample) or _DEMANGLED.is_in(sample)):
        return Cleaned(text)
    from llvmplug.inputs.assembly.pasted import dialects, symbols

    if is_masm:
        text = dialects.from_masm(text)
    elif _OTHER_FORMAT.is_in(sample):
        text = dialects.from_other_format(text)
    return Cleaned(*symbols.with_plain_names(text))
