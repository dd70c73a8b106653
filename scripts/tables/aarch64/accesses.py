"""The accesses to memory of each AArch64 opcode, and the write-back of their base registers."""

import re
from dataclasses import replace

from tables.aarch64.spelling import BYTES, Spelling
from tables.rules import NO_OPERAND, PROGRAM_COUNTER, Access, Linear, Only, Scale, Update, operand

VECTOR_BYTES = 16  # SVE's smallest length
IMMEDIATE = r"\#(?:<i(?P<{0}>\d+)(?:\*(?P<{0}_scale>\d+))?>|(?P<{0}_fixed>-?\d+))"
ADDRESS = re.compile(
    rf"""(?<!\S)\[<r(?P<base>\d+)>(?P<vector_base>\.[sd])?
    (?:,\ {IMMEDIATE.format("offset")}(?P<in_vectors>,\ mul\ vl)?
      |,\ <r(?P<index>\d+)>(?P<vector_index>\.[sd])?(?:,\ \w+(?:\ \#(?P<shift>\d))?)?)?
    \](?P<pre>!)?(?:,\ {IMMEDIATE.format("post")}|,\ <r(?P<post_register>\d+)>)?""",
    re.VERBOSE,
)
NO_ACCESS = r"adr r?prf\w+ ldgm? st2?g stz?gm stshh stcph stmopa"  # tags are not data
ATOMIC = r"(ld|st)t?(add|clr|eor|set|[su]m(ax|in)|b?f(add|max|min))\w* swp\w* cas\w* rcw\w+"
PAIRS = r"(ld|st)(t?n?|a?x|l?x|g|iap|il|l|ap?)p ldpsw casp\w* (ldclr|ldset|swp)p\w*"
PAIRS += r" rcws?(cas|clr|set|swp)p\w*"
FIXED_SIZES = {r"(ld|st)64b\w*": 64, r"stzg": 16, r"stz2g": 32, r"ld1rq\w": 16, r"ld1ro\w": 32}


def _scalable_size(spelling: Spelling, data: str) -> tuple[int, int]:
    """The bytes of one register, and the number of registers."""
    if spelling.is_any("ldr str"):
        return (64 if data.startswith("zt") else 2 if data.startswith("p") else VECTOR_BYTES), 1
    element = BYTES[spelling.mnemonic[-1]]
    if spelling.is_any(r"ld1rs?\w"):
        return element, 1
    lanes = re.findall(r"z\w+\.(\w)", data)
    run = re.search(r"z(\d+)\.\w - z(\d+)", data)
    count = (int(run[2]) - int(run[1])) % 32 + 1 if run else len(lanes)
    return VECTOR_BYTES // BYTES[lanes[0]] * element, count


def _size(spelling: Spelling) -> tuple[int, int]:
    """The bytes of one register, and the number of registers."""
    for names, size in FIXED_SIZES.items():
        if spelling.is_any(names):
            return size, 1
    data = re.split(r", [\[#]", spelling.sample.partition(" ")[2])[0]
    if re.match(r"\{? ?[zp]", data):
        return _scalable_size(spelling, data)
    if vectors := re.findall(r"v\d+\.(\d*)(\w)", data):
        lanes, letter = vectors[0]
        is_whole = lanes and not spelling.mnemonic.endswith("r")
        return BYTES[letter] * (int(lanes) if is_whole else 1), len(vectors)
    register = data.split()[-1][0]
    suffix = re.search(r"(sw|[bh])$", spelling.mnemonic) if register in "wx" else None
    return BYTES[suffix[1][-1] if suffix else register], 2 if spelling.is_any(PAIRS) else 1


def _plus(parts: re.Match[str], name: str, unit: int = 1) -> Linear:
    """The base register plus the immediate that is called `name` in ADDRESS."""
    return Linear(
        operand(int(parts["base"])),
        offset=int(parts[f"{name}_fixed"] or 0),
        offset_scale=int(parts[f"{name}_scale"] or 1) * unit,
        offset_operand=int(parts[name] or NO_OPERAND),
    )


def _write_back(parts: re.Match[str], address: Linear, size: int, zero: int) -> list[Update]:
    base = address.base
    if parts["pre"]:
        return [Update(base, address)]
    if parts["post_register"]:  # NEON spells "by the size of the access" as the zero register
        step = int(parts["post_register"])
        return [
            Update(base, Linear(base, offset=size), Only.IF_EQUAL, step, zero),
            Update(base, Linear(base, operand(step)), Only.IF_DIFFERENT, step, zero),
        ]
    return [Update(base, _plus(parts, "post"))] if parts["post"] or parts["post_fixed"] else []


def memory_rules(spelling: Spelling, zero: int) -> tuple[list[Access], list[Update]]:
    """The accesses and write-backs. `zero` is the number of XZR."""
    name = spelling.opcode.name
    parts = ADDRESS.search(spelling.template)
    if spelling.is_any(r"cpyf?[pme]\w* setg?o?[pme]\w*"):
        destination, *source = map(int, re.findall(r"\[<r(\d+)>\]", spelling.template))
        reads = [Access(Linear(operand(i)), loads=True, opaque=True) for i in source]
        return [*reads, Access(Linear(operand(destination)), stores=True, opaque=True)], []
    if spelling.is_any(NO_ACCESS):
        return [], _write_back(parts, _plus(parts, "offset"), 0, zero) if parts else []
    if not spelling.is_any(r"(ld|st|gcsst|swp|cas|rcw)\w*"):
        return [], []

    each, count = _size(spelling)
    atomic = spelling.is_any(ATOMIC)
    loads = spelling.mnemonic.startswith("ld")
    access = Access(size=each * count, loads=loads or atomic, stores=not loads or atomic)
    if re.fullmatch(r"LDR\w+l", name):
        address = Linear(PROGRAM_COUNTER, offset_operand=1, offset_scale=4)
        return [replace(access, address=address)], []
    if re.search("ro[WX]$", name):
        address = Linear(operand(1), operand(2), each, scale_rule=Scale.IF_SET, scale_operand=4)
        return [replace(access, address=address)], []
    assert parts, spelling
    address = _plus(parts, "offset", each if parts["in_vectors"] else 1)
    if parts["index"]:
        scale = 1 << int(parts["shift"] or 0)
        address = replace(address, index=operand(int(parts["index"])), scale=scale)
    opaque = bool(parts["vector_base"] or parts["vector_index"])
    updates = _write_back(parts, address, access.size, zero)
    return [replace(access, address=address, opaque=opaque)], updates
