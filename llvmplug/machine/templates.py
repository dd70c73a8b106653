"""Printing an instruction exactly as LLVM does, from rules that were learned from its printer.

Each opcode has a list of rules, and the first that applies is used. A rule is a template with the
conditions under which it holds, which is how aliases are told: `subs` prints as `cmp` if operand 0
is XZR. A placeholder in a template has a letter for its kind and the position of its operand:

    <r1>  <r1.2>      a register's name; that of a member of a tuple
    <n1>              only the register's number
    <i2>  <i2*8+1>    a number; the same, scaled and biased
    <u2>  <x2>        an unsigned byte; a number that is always in hex
    <t0>              the distance to a branch's target
    <e3 0=eq|1=ne>    the text for each value. The rule does not apply to any other value.
    <m1>  <a1>  <p1>  on x86: an address, an absolute address, a string instruction's source
    <s1>              the numbers of an Arm system register

`scripts/tables/decoders/aliases.py` learns them. There is a table for each syntax.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from llvmplug.machine import _core
from llvmplug.machine.instruction_set import decoder_handle, register_names
from llvmplug.machine.tables import Table

_PLACEHOLDER = r"<([a-z])(\d+)(?:\.(\d))?(?:\*(-?\d+))?([-+]\d+)?(?: ([^>]*))?>"
_RULE_END, _CONDITIONS_END = "\f", "\v"
_SPELLINGS = {"fp": "x29", "lr": "x30"} | {f"st{i}": f"st({i})" for i in range(8)}

# Numbers, with registers by LLVM's numbers. A caller may put an expression's text for an immediate.
Operands = Sequence[Any]
_Part = Callable[[Operands], object]


class Condition(NamedTuple):
    """That an operand has one of some values or, if there are none, equals the operand `other`."""

    position: int
    values: tuple[int, ...] = ()
    other: int = 0

    def holds(self, operands: Operands) -> bool:
        return operands[self.position] in (self.values or (operands[self.other],))


class Rule(NamedTuple):
    """One way to print an opcode."""

    conditions: tuple[Condition, ...]
    template: str


def pack_rules(rules: Sequence[Rule]) -> str:
    """The line of a table that holds an opcode's rules."""
    return _RULE_END.join(
        " ".join(",".join(map(str, (at, other, *values))) for at, values, other in conditions)
        + _CONDITIONS_END
        + template
        for conditions, template in rules
    )


def member_names(register: str) -> list[str]:
    """How a register is written, given LLVM's name for it; for a tuple, each of its members."""
    return [_SPELLINGS.get(name, name) for name in register.lower().split("_")]


class _Form(NamedTuple):
    """A rule, ready for use."""

    tests: list[_Part]
    layout: str  # for the % operator
    parts: list[_Part]
    placeholders: list[tuple[str, int]]


class Templates:
    """One syntax of one architecture. `number` writes immediates and offsets."""

    def __init__(self, architecture: str, syntax: int, number: Callable[[int], str] = str) -> None:
        table = Table(architecture, f"text{syntax:d}.bin")
        self._starts = table.array("starts").cast("I")
        self._rules = table.array("rules")
        self._handle = decoder_handle(architecture)
        self._registers = register_names(architecture)
        self._names = [_SPELLINGS.get(name, name) for name in map(str.lower, self._registers)]
        self._address = self._intel_address if syntax else self._att_address
        self._number = number
        self._forms: dict[int, list[_Form]] = {}

    def decode(self, code: bytes) -> tuple[int, int, Operands]:
        """The opcode, length and operands of the instruction or lone prefix that starts `code`.

        Raises ValueError if there is none.
        """
        row = _core.decode_at(self._handle, code, 0, True)
        if row is None:
            raise ValueError(f"{code.hex(' ')} is no instruction")
        return row[0], row[1], row[3]

    def placeholders(self, opcode: int, operands: Operands) -> list[tuple[str, int]]:
        """The kind and position of each operand that is printed, in the order of the text."""
        return self._form(opcode, operands).placeholders

    def text(self, opcode: int, operands: Operands) -> str:
        """The instruction, with LLVM's tabs and spaces."""
        form = self._form(opcode, operands)
        return form.layout % tuple([part(operands) for part in form.parts])

    def _form(self, opcode: int, operands: Operands) -> _Form:
        forms = self._forms.get(opcode)
        if forms is None:
            line = str(self._rules[self._starts[opcode] : self._starts[opcode + 1]], "ascii")
            forms = self._forms[opcode] = [self._compile(rule) for rule in line.split(_RULE_END)]
        for form in forms:
            if not form.tests or all(test(operands) for test in form.tests):
                break
        return form

    def _compile(self, rule: str) -> _Form:
        conditions, template = rule.split(_CONDITIONS_END)
        form = _Form([], re.sub(_PLACEHOLDER, "%s", template.replace("%", "%%")), [], [])
        for condition in conditions.split():
            at, other, *values = map(int, condition.split(","))
            form.tests.append(Condition(at, tuple(values), other).holds)
        for kind, position, member, scale, bias, choices in re.findall(_PLACEHOLDER, template):
            form.placeholders.append((kind, int(position)))
            if kind == "e":
                test, part = _enumerated(int(position), choices)
                form.tests.append(test)
            else:
                numbers = int(position), int(member or 0), int(scale or 1), int(bias or 0)
                part = self._part(kind, *numbers)
            form.parts.append(part)
        return form

    def _part(self, kind: str, at: int, member: int, scale: int, bias: int) -> _Part:
        names, registers, value = self._names, self._registers, self._value

        def register(operands: Operands) -> str:
            name = names[operands[at]]
            return member_names(registers[operands[at]])[member] if "_" in name else name

        match kind:
            case "r":
                return register
            case "n":
                return lambda operands: register(operands).strip("abcdefghijklmnopqrstuvwxyz")
            case "m":
                return lambda operands: self._address(*operands[at : at + 5])
            case "a":
                return lambda operands: self._address(0, 1, 0, *operands[at : at + 2])
            case "p":
                return lambda operands: self._address(operands[at], 1, 0, 0, operands[at + 1])
            case "x":
                return lambda operands: hex(operands[at]) if operands[at] else "0"
            case "s":
                return lambda operands: _system_register(operands[at])
        if scale == 1 and not bias:
            return lambda operands: value(operands[at])
        return lambda operands: value(operands[at] * scale + bias)

    def _value(self, value: int | str) -> str:
        return value if isinstance(value, str) else self._number(value)

    def _att_address(self, base: int, scale: int, index: int, offset: Any, segment: int) -> str:
        names = self._names
        text = self._value(offset) if offset or not (base or index) else ""
        if index:
            inside = f"%{names[base]},%{names[index]}" if base else f",%{names[index]}"
            text += f"({inside})" if scale == 1 else f"({inside},{scale})"
        elif base:
            text += f"(%{names[base]})"
        return f"%{names[segment]}:{text}" if segment else text

    def _intel_address(self, base: int, scale: int, index: int, offset: Any, segment: int) -> str:
        names = self._names
        terms = [names[base]] if base else []
        if index:
            terms.append(names[index] if scale == 1 and base else f"{scale}*{names[index]}")
        if offset or not terms:
            terms.append(self._value(offset))
        text = " + ".join(terms).replace(" + -", " - ")
        return f"{names[segment]}:[{text}]" if segment else f"[{text}]"


def _enumerated(at: int, choices: str) -> tuple[_Part, _Part]:
    """Whether a list of choices has an operand's value, and the text that it gives."""
    pairs = (choice.split("=", 1) for choice in choices.split("|"))
    texts = {int(value): text for value, text in pairs}
    return lambda operands: operands[at] in texts, lambda operands: texts[operands[at]]


def _system_register(bits: int) -> str:
    return f"S{bits >> 14}_{bits >> 11 & 7}_C{bits >> 7 & 15}_C{bits >> 3 & 15}_{bits & 7}"


@cache
def templates_of(architecture: str, syntax: int, number: Callable[[int], str] = str) -> Templates:
    """The templates of a syntax: 0 is the usual one, and 1 is Intel's or Apple's."""
    return Templates(architecture, syntax, number)
