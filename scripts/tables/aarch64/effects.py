"""What each AArch64 opcode does to control and to the registers that hold addresses."""

import re

from llvmplug.machine.instruction import Flow
from tables.aarch64.accesses import VECTOR_BYTES, memory_rules
from tables.aarch64.spelling import BYTES, Spelling
from tables.rules import NO_OPERAND, PROGRAM_COUNTER, Effect, Linear, Only, Scale, Update, operand

FLOWS = {
    r"b": Flow.JUMP,
    r"bc?\.\w+ [ct]bn?z cb[bh]?(eq|ne|g[te]|lt|h[is]|lo)": Flow.BRANCH,
    r"br bra[ab]z?": Flow.INDIRECT_JUMP,
    r"bl": Flow.CALL,
    r"blr blra[ab]z?": Flow.INDIRECT_CALL,
    r"e?ret\w* drps": Flow.RETURN,
    r"brk udf hlt": Flow.TRAP,
    r"svc hvc smc": Flow.SYSTEM,
}
ALL_ELEMENTS = 31  # SVE's pattern "all"
RESULT, FIRST, SECOND = operand(0), operand(1), operand(2)


def _add_or_subtract(form: str, sign: int) -> Linear:
    if form == "ri":
        return Linear(FIRST, offset_operand=2, offset_scale=sign, shift_operand=3)
    rule = Scale.SHIFT if form == "rs" else Scale.EXTEND
    return Linear(FIRST, SECOND, sign, scale_rule=rule, scale_operand=3)


def _vector_counts(name: str) -> list[Update]:
    """SVE's arithmetic on the vector length."""
    if counted := re.fullmatch(r"(INC|DEC|CNT)([BHWD])_XPiI", name):
        elements = VECTOR_BYTES // BYTES[counted[2].lower()] * (-1 if counted[1] == "DEC" else 1)
        base, pattern = (0, 1) if counted[1] == "CNT" else (FIRST, 2)
        value = Linear(base, offset_operand=pattern + 1, offset_scale=elements)
        return [Update(RESULT, value, Only.IF_EQUAL, pattern, ALL_ELEMENTS)]
    if added := re.fullmatch(r"ADDS?([VP])L_XXI", name):
        size = VECTOR_BYTES if added[1] == "V" else VECTOR_BYTES // 8
        return [Update(RESULT, Linear(FIRST, offset_operand=2, offset_scale=size))]
    if re.fullmatch(r"RDS?VLI_XI", name):
        return [Update(RESULT, Linear(offset_operand=1, offset_scale=VECTOR_BYTES))]
    return []


def _arithmetic(name: str, register: dict[str, int]) -> list[Update]:
    if name == "ADR":
        return [Update(RESULT, Linear(PROGRAM_COUNTER, offset_operand=1))]
    if name == "ADRP":
        page = Linear(PROGRAM_COUNTER, offset_operand=1, offset_scale=4096)
        return [Update(RESULT, page, Only.FROM_PAGE)]
    parts = re.fullmatch(r"(ADD|SUB|ORR|EOR|MOVZ|MOVN|[SU]BFM)S?([WX])(ri|rs|rx|rx64|i)", name)
    if not parts:
        return _vector_counts(name)
    operation, width, form = parts.groups()
    match operation, form:
        case "ADD" | "SUB", _:
            return [Update(RESULT, _add_or_subtract(form, -1 if operation == "SUB" else 1))]
        case "ORR", "rs":  # with the zero register, a move
            value = _add_or_subtract(form, 1)
            return [Update(RESULT, value, Only.IF_EQUAL, 1, register[f"{width}ZR"])]
        case "EOR", "rs":
            return [Update(RESULT, _add_or_subtract(form, -1), Only.IF_CONSTANT)]
        case "MOVZ", _:
            return [Update(RESULT, Linear(offset_operand=1, shift_operand=2))]
        case "MOVN", _:
            inverse = Linear(offset=-1, offset_operand=1, offset_scale=-1, shift_operand=2)
            return [Update(RESULT, inverse)]
        case "SBFM" | "UBFM", _:
            bits = 8 * BYTES[width.lower()]
            value = Linear(0, FIRST, bits, scale_rule=Scale.BITFIELD, scale_operand=2)
            return [Update(RESULT, value)]
    return []


def effect(spelling: Spelling, register: dict[str, int]) -> Effect:
    """The rules of one opcode."""
    flow = next((flow for names, flow in FLOWS.items() if spelling.is_any(names)), Flow.NEXT)
    is_direct = flow in (Flow.JUMP, Flow.BRANCH, Flow.CALL)
    target = len(spelling.opcode.classes) - 1 if is_direct else NO_OPERAND
    accesses, write_backs = memory_rules(spelling, register["XZR"])
    updates = write_backs or _arithmetic(spelling.opcode.name, register)
    return Effect(flow, target, tuple(accesses), tuple(updates))
