"""Synthetic machine code that reaches every part of the decoders."""

import random
from functools import cache
from itertools import product

from llvmplug.machine import _core
from llvmplug.machine.instruction_set import decoder_handle

X86_SLOT = 24
TAIL = bytes.fromhex("8f 03 21 43 65 07 29 4b 6d 0f 31 53")  # SIB, displacement, immediate
MODRM_BY_REG = [mod | reg << 3 for mod in (0x44, 0xC2) for reg in range(8)]
MODRM_PLAIN = [0x4C, 0xCA]
EVEX_GROUPS = {0x71, 0x72, 0x73, 0xC6, 0xC7, 0xF3}  # the reg field is part of the opcode


def _legacy():
    sizes = [b"", b"\x66", b"\x67", b"\xf2", b"\xf3", b"\x66\xf2", b"\x66\xf3"]
    maps = [b"", b"\x0f", b"\x0f\x38", b"\x0f\x3a"]
    for prefix, rex, escape, opcode in product(sizes, [b"", b"\x48"], maps, range(256)):
        by_byte = (opcode & 0xF8 == 0xD8 and not escape) or opcode in (0x01, 0x1E)
        for modrm in MODRM_BY_REG + [*range(0xC0, 0x100)] * by_byte:
            yield prefix + rex + escape + bytes([opcode, modrm])
    for opcode, modrm in product(range(256), (0x08, 0xCA)):
        yield bytes([0x0F, 0x0F, modrm, opcode])
    for payload, opcode in product((0x00, 0x08), range(256)):
        yield bytes([0xD5, payload, opcode, 0xCA])


def _vex():
    starts = [(0xC4, m) for m in (1, 2, 3, 5, 7)] + [(0x8F, m) for m in (8, 9, 10)]
    for (lead, table), w, length_and_prefix, opcode in product(
        starts, (0, 1), range(8), range(256)
    ):
        for modrm in [*MODRM_BY_REG, 0xC0]:
            yield bytes([lead, 0xE0 | table, w << 7 | 0x78 | length_and_prefix, opcode, modrm])


def _evex():
    masks = (0x00, 0x04, 0x84)  # none; k4 or "no flags"; k4 with zeroing
    fields = product(range(1, 8), (0, 1), range(4), range(3), (0, 1), masks)
    for table, w, prefix, length, broadcast, mask in fields:
        start = (
            0x62,
            0xF0 | table,
            w << 7 | 0x7C | prefix,
            mask | length << 5 | broadcast << 4 | 8,
        )
        for opcode in range(256):
            is_group = opcode in EVEX_GROUPS or (table == 4 and not length)
            for modrm in MODRM_BY_REG if is_group else MODRM_PLAIN:
                yield bytes([*start, opcode, modrm])


@cache
def one_of_each_x86_opcode():
    """The bytes of an instruction for each opcode that a walk over the opcode maps finds."""
    handle, found = decoder_handle("x86_64"), {}
    for family in (_legacy, _vex, _evex):
        for start in family():
            if row := _core.decode_at(handle, start + TAIL, 0):
                found.setdefault(row[0], (start + TAIL)[: row[1]])
    return list(found.values())


def random_x86(seed, count):
    """Slots of random bytes, most of them behind a prefix that leads somewhere."""
    draw = random.Random(seed)
    legacy = [0x66, 0x67, 0xF0, 0xF2, 0xF3, 0x2E, 0x3E, 0x64, 0x65, 0x41, 0x46, 0x48, 0x4F]

    def slot():
        mostly_set = draw.getrandbits(8) | draw.choice([0, 0x78, 0x7C])
        lead = draw.choice(
            [
                [],
                [0x0F],
                [0x0F, draw.choice([0x38, 0x3A])],
                [0xD5],
                [0xC5],
                [
                    draw.choice([0xC4, 0x8F]),
                    draw.getrandbits(3) << 5 | draw.randrange(11),
                    mostly_set,
                ],
                [
                    0x62,
                    draw.getrandbits(8),
                    mostly_set,
                    draw.getrandbits(8) & draw.choice([255, 0x5C]),
                ],
            ]
        )
        prefixes = draw.choices(legacy, k=draw.choice([0, 0, 1, 2, 3]))
        return (bytes(prefixes + lead) + draw.randbytes(X86_SLOT))[:X86_SLOT]

    return b"".join(slot() for _ in range(count))
