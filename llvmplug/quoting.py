"""Quoted strings, whose escapes are the same in C and in assembly."""

import re

# An unclosed string ends with its line. Were it no match, each later quote would start a new scan.
QUOTED = r'"(?:[^"\\\n]|\\.)*+"?+'
NOT_ASCII = r"[^\0-\x7f]"  # as a range of its own, it would take milliseconds to compile
SYMBOL = rf"(?:(?:[\w.$]++|{NOT_ASCII})++|{QUOTED})"
_ESCAPE = rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))"
_LETTERS = dict(zip(b"abefnrtv", b"\a\b\x1b\f\n\r\t\v", strict=True))


def unescape(text: bytes) -> bytes:
    """The bytes that the inside of a quoted string stands for."""
    return re.sub(_ESCAPE, _unescaped, text)


def strings_in(text: str) -> list[str]:
    """What each quoted string in `text` stands for."""
    insides = (
        quoted[1:-1].encode("utf-8", "surrogateescape") for quoted in re.findall(QUOTED, text)
    )
    return [unescape(inside).decode("utf-8", "surrogateescape") for inside in insides]


def unquoted(symbol: str) -> str:
    return "".join(strings_in(symbol)) if symbol.startswith('"') else symbol


def _unescaped(match: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long, other = match.groups()
    if octal or hexadecimal:
        return bytes([(int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF])
    if short or long:
        return chr(min(int(short or long, 16), 0x10FFFF)).encode("utf-8", "replace")
    return bytes([_LETTERS.get(other[0], other[0])])
