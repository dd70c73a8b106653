"""x86-64 in LLVM's spelling: the prefixes, symbols and signs that the templates cannot give."""

import re

from llvmplug.arch.printing import Printed, Printer, Written, expression_text, integer
from llvmplug.arch.x86_64.syntax import REGISTER
from llvmplug.machine.instruction_set import opcode_names
from llvmplug.machine.templates import Operands

# LLVM's parser makes these a part of the instruction, under the second name...
_ATTACHED = {
    "lock": (0xF0, "lock"),
    "notrack": (0x3E, "notrack"),
    **dict.fromkeys(("rep", "repe", "repz"), (0xF3, "rep")),
    **dict.fromkeys(("repne", "repnz"), (0xF2, "repne")),
}
# ...and these instructions of their own.
_DETACHED = {"cs": 0x2E, "ds": 0x3E, "es": 0x26, "fs": 0x64, "gs": 0x65, "ss": 0x36}
_DETACHED |= {"data16": 0x66, "addr32": 0x67, "rex64": 0x48, "xacquire": 0xF2, "xrelease": 0xF3}
_LEGACY_PREFIXES = bytes([0xF0, 0xF2, 0xF3, 0x2E, 0x3E, 0x26, 0x64, 0x65, 0x36, 0x66, 0x67])
_PREFIX_WORD = rf"(?i:(?:{'|'.join(_ATTACHED | _DETACHED)})\s+|\{{\w+\}}\s*)"
_SHOWN_CHOICES = ("{vex}", "{vex2}", "{vex3}", "{evex}", "{disp8}", "{disp32}")
_STRING_OPERATION = r"(?:MOVS|CMPS|STOS|LODS|SCAS|INS|OUTS)[BWLQ]"

# In AT&T's syntax: a symbol, or an immediate whose sign the encoding may not keep.
_NEEDS_OPERANDS = re.compile(r"""[\s,(*$+:-][A-Za-z_."]|\$(?:-|0.|\d\d\d)|\d[bf]\b""")
_OPERAND = r"""(?:"[^"]*"|\([^()]*\)|[^,])+"""
_ATT_DECORATION = r"^\*|%\w+:|\([\s,]*%[^()]*\)|\{[^}]*\}|%st\(\d\)|%\w+"
_INTEL_REGISTER = rf"(?<![\w.$@])(?:{REGISTER}|(?:k\d|[c-gs]s|[cd]r\d+|[sd]il|[sb]pl?|st)\b)"
_INTEL_DECORATION = (
    r"(?i)\b\w+\s+(?:ptr|bcst)\b|\b(?:offset|short)\s|\b(?:flat|[c-gs]s):|\{[^}]*\}|\bst\(\d\)"
    rf"|(?:\d\s*\*\s*)?{_INTEL_REGISTER}(?:\s*\*\s*\d)?"
)
# LLVM swaps the sources of these where that makes the VEX prefix a byte shorter.
_COMMUTATIVE = (
    r"V(?:(?:ADD|MUL)(?:P[SD]|S[SD])|(?:AND|X?OR)P[SD]|P(?:ADD\w+|AND|X?OR|AVG[BW]|CMPEQ[BWD]"
    r"|M(?:AX|IN)(?:SW|UB)|MADDWD|MUL(?:HU?W|LW|UDQ)|SADBW))Y?rr"
)


def _expressions(written: Written, operands: str) -> list[tuple[bool, str]]:
    """Each immediate or offset among the operands, and whether it is an immediate."""
    found = []
    for operand in map(str.strip, re.findall(_OPERAND, operands)):
        if written.variant:
            terms = re.sub(r"[][]", "+", re.sub(_INTEL_DECORATION, "", operand))
            terms = re.sub(r"\+(?=[-+]|$)|\+0(?=[-+]|$)", "", "".join(terms.split())).lstrip("+")
            is_number = not re.search(r"[][:]|^[a-zA-Z_.$?]", operand) or terms in written.constants
            found.append((is_number or operand.lower().startswith("offset"), terms))
        elif operand.startswith("$"):
            found.append((True, operand[1:]))
        else:
            found.append((False, re.sub(_ATT_DECORATION, "", operand).strip()))
    return [each for each in found if each[1]]


class X86Printer(Printer):
    """Adds prefixes and symbols, and keeps the signs of immediates as they were written."""

    def is_plain(self, code: bytes, text: str) -> bool:
        if code[0] not in _LEGACY_PREFIXES:
            return not text.startswith(("{", "rex64"))
        return bool(text) and "\\" not in text and not re.match(_PREFIX_WORD, text)

    def statement(self, code: bytes, written: Written) -> list[Printed]:
        if self.is_plain(code, written.text):
            return super().statement(code, written)
        prefixes = re.match(f"{_PREFIX_WORD}*", written.text)
        assert prefixes is not None
        words = re.findall(r"\{\w+\}|\w+", prefixes[0].lower()) or self._implied(code, written)
        written = written._replace(text=written.text[prefixes.end() :])
        printed, shown = [], []
        for word in words:
            if word in _DETACHED and _DETACHED[word] in code[:-1]:
                prefix = bytes([_DETACHED[word]])
                printed.append(Printed(prefix, prefix, self.templates.decode(prefix)[0], word))
                code = code.replace(prefix, b"", 1)
        bare = code
        for word in words:
            if word in _ATTACHED:
                byte, name = _ATTACHED[word]
                shown.append(f"{name}\t\t")
                bare = bare.replace(bytes([byte]), b"", 1)
        *before, last = super().statement(bare, written)
        shown += (f"{word}\t" for word in words if word in _SHOWN_CHOICES and last.text[0] != "{")
        if len(bare) < len(code) and not before:
            # A leading lock is an instruction to the decoder. After an idle REX it is a prefix.
            lock = b"\x40\xf0" if "lock" in words and len(bare) < 14 else b""
            last = last._replace(encoding=code, code=lock + last.code)
        return [*printed, *before, last._replace(text="".join(shown) + last.text)]

    def _implied(self, code: bytes, written: Written) -> list[str]:
        """The prefixes to show for code that has no text."""
        prefixes = code[: len(code) - len(code.lstrip(_LEGACY_PREFIXES))]
        if written.text or prefixes == code:
            return []
        if 0xF0 in prefixes:
            return ["lock"]
        name = opcode_names(self.architecture)[self.templates.decode(code)[0]]
        if re.fullmatch(_STRING_OPERATION, name):
            return [word for word in ("rep", "repne") if _ATTACHED[word][0] in prefixes]
        return ["notrack"] if 0x3E in prefixes and re.match("(JMP|CALL)64[rm]", name) else []

    def text(self, code: bytes, opcode: int, operands: Operands, written: Written) -> str:
        text = written.text
        could_shrink = code[0] == 0xC4 and code[1] & 0x7F == 0x41 and code[2] & 0xC0 == 0x40
        is_free = could_shrink and text and "{vex3}" not in text
        if is_free and re.match(_COMMUTATIVE, opcode_names(self.architecture)[opcode]):
            operands = operands[0], operands[2], operands[1]
        if text.startswith("xchg") and len(operands) == 4:  # assemblers order the two differently
            first = re.search(REGISTER + r"|[sd]il|[sb]pl", text[5:])
            printed = self.templates.text(opcode, operands).split(",")[
                written.variant != self.dialect.variant
            ]
            if first and not printed.endswith(first[0]):
                operands = operands[1], operands[0], operands[3], operands[2]
        if text and (written.variant or _NEEDS_OPERANDS.search(text) or text[0] in "jcl"):
            operands = self._as_written(opcode, operands, written)
        return self.templates.text(opcode, operands)

    def _as_written(self, opcode: int, operands: Operands, written: Written) -> Operands:
        places = self.templates.placeholders(opcode, operands)
        immediates = [(kind, at) for kind, at in places if kind in "iu"]
        addresses = [(kind, at + 3 * (kind == "m")) for kind, at in places if kind in "mat"]
        changed = list(operands)
        for is_immediate, text in _expressions(written, "".join(written.text.split(None, 1)[1:])):
            slots = immediates if is_immediate and immediates else addresses or immediates
            if not slots:
                continue
            kind, at = slots.pop(0)
            if written.names_symbol(text):
                is_offset = kind in "iu" and self.dialect.variant
                text = re.sub(r"@\w+", lambda suffix: suffix[0].upper(), text)
                changed[at] = "offset " * bool(is_offset) + expression_text(text, written)
            elif kind != "u" and (value := integer(text)) is not None:
                value -= (value >= 1 << 63) << 64
                if kind == "t" or (value - operands[at]) % 256 == 0:
                    changed[at] = value
        return changed


PRINTER = X86Printer
