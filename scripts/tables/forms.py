"""What tuning rules can know of an opcode, whatever the CPU: its shape, and its conditions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from tables.llvm_facts import Facts, Json

EQUALS, BELOW, SAME_AS, SAME_HOME = 1, 2, 3, 4
Test = tuple[int, int, int]  # kind, operand, value: a node of the variant tree
Ask = Callable[[Test], bool]
Condition = Callable[[Ask], bool]


@dataclass
class Form:
    """A condition that a form does not list is false for it."""

    name: str
    loads: bool
    stores: bool
    branch: bool
    # The opcode that does the same to registers. Rules that match it apply here too.
    twin: int | None = None
    # Whether it only moves data to or from memory, and so computes nothing.
    transfer: bool = False
    writes_back: bool = False
    address_operands: list[int] = field(default_factory=list)
    reads_flags: bool = False
    writes_flags: bool = False
    facts: set[str] = field(default_factory=set)
    conditions: dict[str, Condition] = field(default_factory=dict)

    @cached_property
    def shape(self) -> tuple[object, ...]:
        """All that a recipe takes from the form itself."""
        kind = self.loads, self.stores, self.branch, self.transfer, self.writes_back
        flags = self.reads_flags, self.writes_flags
        return (*kind, *flags, "vector" in self.facts, *self.address_operands)

    def state(self, **facts: object) -> None:
        self.facts |= {name for name, holds in facts.items() if holds}


X86_TRANSFERS = re.compile(
    r"MOV\d+(rm|mr|mi|mi32|ao\d+|o\d+a)(_NOREX)?|MOV[SZ]X(32|64)rm\d+(_NOREX)?|MOVNTI.*"
    r"|(PUSH|POP)P?(16|32|64)(r|rmr|rmm|i|i8|i32)"
    r"|V?(MOV([AU]P[SD]|DQ[AU]\d*|S[SD]|DDUP|S[HL]DUP|NT(DQA?|P[SD])|DI2PDI|PDI2DI|QI2PQI|PQI2QI"
    r"|64toPQI|PQIto64)|LDDQU|BROADCAST(S[SD]|[FI]128|[FI]\d\dX\d)|PBROADCAST[DQ])"
    r"(Y|Z|Z128|Z256)?(rm|mr)(_alt)?"
    r"|V?MOV[HL]P[SD](Z128)?mr|VEXTRACT[FI]128mri|KMOV[BWDQ](km|mk)|MMX_MOV[DQ]64(rm|mr)"
)
X86_CONDITIONAL = re.compile(r"JCC_\d|(CF)?CMOV\d+\w*|SET(ZU)?CC\w*")
X86_SUFFIX = re.compile(r"(.*?[A-Z0-9_])([a-z]*m[a-z]*)([^a-z].*)?")
X86_VECTOR_BITS = {"VR64": 64, "FR": 128, "VR128": 128, "VR256": 256, "VR512": 512}
CONDITION_CODES = {
    "cc_carry": (2, 4),
    "cc_equal": (4, 6),
    "cc_above": (6, 8),
    "cc_signed": (12, 16),
}


def _holds(test: Test, expected: bool = True) -> Condition:
    return lambda ask: ask(test) == expected


def _within(operand: int, first: int, end: int) -> Condition:
    return lambda ask: not ask((BELOW, operand, first)) and ask((BELOW, operand, end))


def _x86_twin(name: str, numbers: dict[str, int]) -> int | None:
    if match := X86_SUFFIX.fullmatch(name):
        stem, letters, rest = match[1], match[2].replace("mb", "m"), match[3] or ""
        for candidate in (letters.replace("m", "r"), letters.replace("m", "", 1)):
            if stem + candidate + rest in numbers:
                return numbers[stem + candidate + rest]
    return None


def _x86_address(form: Form, base: int, registers: dict[str, int]) -> None:
    scale, index, offset = base + 1, base + 2, base + 3
    form.conditions |= {
        "indexed": _holds((EQUALS, index, 0), False),
        "scaled": _holds((EQUALS, scale, 1), False),
        "rip": _holds((EQUALS, base, registers["RIP"])),
        "three_parts": lambda ask: not any(ask((EQUALS, at, 0)) for at in (index, base, offset)),
    }


def _x86_form(opcode: Json, numbers: dict[str, int], registers: dict[str, int]) -> Form:
    name, operands, results = opcode["name"], opcode["operands"], opcode["definitions"]
    form = Form(
        name,
        opcode["loads"],
        opcode["stores"],
        opcode["branch"] or opcode["call"] or opcode["return"],
    )
    address = [i for i, operand in enumerate(operands) if operand["memory"]]
    if re.fullmatch(r"LEA\d+(_\d+)?r", name):
        address = [1, 2, 3, 4, 5]
    form.address_operands = address
    form.transfer = bool(X86_TRANSFERS.fullmatch(name))
    form.twin = None if form.transfer or not address else _x86_twin(name, numbers)
    form.reads_flags = registers["EFLAGS"] in opcode["implicit_reads"]
    form.writes_flags = registers["EFLAGS"] in opcode["implicit_writes"]
    if len(address) == 5:
        _x86_address(form, address[0], registers)

    others = [i for i in range(len(operands)) if i not in address]
    classes = [operands[i]["class"] for i in others]
    bits = max(
        (n for p, n in X86_VECTOR_BITS.items() for c in classes if c.startswith(p)), default=0
    )
    sources = [i for i in others if i >= results and operands[i]["class"]]
    conditional = X86_CONDITIONAL.fullmatch(name)
    form.state(
        memory=address and not name.startswith("LEA"),
        vector=bits,
        bits_256=bits == 256,
        bits_512=bits == 512,
        immediate="" in classes and not conditional,
        two_operands=len(sources) == 1 and (not results or operands[sources[0]]["tied"] == 0),
    )
    if len(sources) >= 2 and not address:
        form.conditions["same_sources"] = _holds((SAME_AS, sources[-1], sources[-2]))
    if results and sources and not address:
        form.conditions["same_register"] = _holds((SAME_HOME, sources[-1], 0))
    if results:
        form.conditions["into_r12"] = _holds((EQUALS, 0, registers["R12"]))
    if conditional:
        last = len(operands) - 1
        form.conditions |= {cc: _within(last, *codes) for cc, codes in CONDITION_CODES.items()}
    elif "" in classes:
        form.conditions["zero_immediate"] = _holds((EQUALS, others[classes.index("")], 0))
    return form


def _aarch64_form(opcode: Json, _numbers: dict[str, int], _registers: dict[str, int]) -> Form:
    name, operands, results = opcode["name"], opcode["operands"], opcode["definitions"]
    touches = bool(re.match(r"G?LD(?!G)|S?ST|CAS|SWP", name))
    form = Form(
        name,
        touches and opcode["loads"],
        touches and opcode["stores"],
        opcode["branch"] or opcode["call"] or opcode["return"],
    )
    bases = [i for i, operand in enumerate(operands) if operand["class"] == "GPR64sp"]
    if touches and bases:
        form.writes_back = bases[0] < results
        form.address_operands = sorted({*bases, *range(bases[-1], len(operands))})
    data = [o["class"] for i, o in enumerate(operands) if i not in form.address_operands]
    form.state(
        memory=touches, vector=any(c and not c.startswith(("GPR", "XSeq", "WSeq")) for c in data)
    )
    form.state(result_128=any(operand["class"] == "FPR128" for operand in operands[:results]))
    if touches and bases and operands[-1]["class"] == "":
        form.conditions["zero_immediate"] = _holds((EQUALS, len(operands) - 1, 0))
    elif len(operands) == 4 and operands[3]["class"] == "":
        form.conditions["unshifted"] = _holds((EQUALS, 3, 0))
    return form


def forms_of(facts: Facts) -> list[Form]:
    """The form of each opcode."""
    numbers = {opcode["name"]: number for number, opcode in enumerate(facts.opcodes)}
    registers = {register["name"]: number for number, register in enumerate(facts.registers)}
    make = {"x86_64": _x86_form, "aarch64": _aarch64_form}[facts.architecture]
    return [make(opcode, numbers, registers) for opcode in facts.opcodes]
