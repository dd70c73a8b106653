"""One path simulated on one CPU, ready to answer "what if" questions.

Every explanation and piece of advice works the same way: simulate the code again with one thing
changed, and see how the cycles move. A `Trial` holds the first simulation and runs the later ones.
It also keeps the facts that several of them need, such as the loop-carried chains. Throughout this
package, an instruction's *place* is its index in the path.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache

from llvmplug.analysis import naming
from llvmplug.analysis.explain.chains import Chain, carried_chains
from llvmplug.analysis.explain.strides import Motion, follow, unlisted_calls
from llvmplug.analysis.results import Source
from llvmplug.arch.idioms import idioms_of, register_number
from llvmplug.flow.model import Located, SourceLine
from llvmplug.machine.decoder import decode
from llvmplug.machine.instruction import Flow, Instruction
from llvmplug.machine.model import CpuModel
from llvmplug.machine.simulation import Dependency, Limit, Settings, Spread
from llvmplug.machine.simulator import Runnable
from llvmplug.machine.text import instruction_text
from llvmplug.wording import series

# Figures within this share of each other count as equal. It is a judgement: about half the
# mean error of the models on real blocks (docs/models.md).
CLOSE = 0.03


_ALL_BUT_PORTS = ~Limit.PORTS


@lru_cache(maxsize=4096)
def source_of(line: SourceLine | None) -> Source | None:
    """A binary's source line as a result's."""
    return Source(line.file, line.line) if line else None


class Trial:
    """Simulates `path` when made. `loaded` holds its linked instructions."""

    def __init__(
        self,
        path: Sequence[Located],
        model: CpuModel,
        loaded: Runnable,
        settings: Settings,
        timeline: int = 0,
    ) -> None:
        self.path = path
        self.model = model
        self.settings = settings
        self.code = [located.linked for located in path]
        self._loaded = loaded
        self.simulation = loaded.simulate(settings, timeline)
        self.cycles = self.simulation.cycles_per_iteration
        self.timings = self.simulation.timings
        self.dependencies = self.simulation.dependencies
        # The steady state does not depend on the number of iterations, so what-if runs ask for one.
        self.brief = settings._replace(iterations=1)
        # The calls whose callee is not part of the path.
        self.unfollowed_calls = unlisted_calls(self.code)

    def _load(self, code: Sequence[Instruction] | None) -> Runnable:
        return Runnable(self.model, code) if code else self._loaded

    def cycles_if(self, settings: Settings, code: Sequence[Instruction] | None = None) -> float:
        """The steady state under other settings, or of other code."""
        return self._load(code).steady_cycles(settings)

    def cycles_without(self, lifted: Limit, code: Sequence[Instruction] | None = None) -> float:
        """The steady state with some limits lifted."""
        return self.cycles_if(self.brief._replace(lifted=lifted), code)

    def rearranged(self, places: Sequence[int]) -> Sequence[Instruction]:
        """The instructions at `places`, as new code to simulate.

        A simple loop is laid out afresh, since a gap in its addresses would count as a jump.
        """
        code = [self.code[place] for place in places]
        if not self.is_simple_loop:
            return code
        first = self.code[0]
        moved = decode(first.architecture, b"".join(item.code for item in code), first.address)
        if not any(item.mode for item in code):
            return moved
        return [new._replace(mode=old.mode) for new, old in zip(moved, code, strict=True)]

    def latency(
        self, settings: Settings | None = None, code: Sequence[Instruction] | None = None
    ) -> int:
        """The cycles of one pass from an empty pipeline."""
        return self._load(code).total_cycles(settings or self.brief)

    @cached_property
    def chains(self) -> list[Chain]:
        """The loop-carried chains, slowest first."""
        return carried_chains(self.dependencies)

    @cached_property
    def register_chains(self) -> list[Chain]:
        """The loop-carried chains that would remain if no load waited for a store."""
        links = [link for link in self.dependencies if link.register is not None]
        return self.chains if len(links) == len(self.dependencies) else carried_chains(links)

    @cached_property
    def memory_chains(self) -> list[Chain]:
        """Those of `chains` that pass through memory."""
        return [chain for chain in self.chains if chain.through_memory]

    @cached_property
    def failed_forwardings(self) -> tuple[int, ...]:
        """The loads that cannot take their data from the stores that they wait for."""
        return tuple([p for p, timing in enumerate(self.timings) if timing.failed_forwarding])

    @cached_property
    def users(self) -> list[set[int]]:
        """For each instruction, those that wait for it."""
        users: list[set[int]] = [set() for _ in self.code]
        for link in self.dependencies:
            users[link.producer].add(link.consumer)
        return users

    @cached_property
    def data_users(self) -> dict[int, list[int]]:
        """The same, less those that wait only for a pointer that a load or a store steps."""
        users: dict[int, list[int]] = {}
        for link in self.dependencies:
            if not link.from_update:
                users.setdefault(link.producer, []).append(link.consumer)
        return users

    @cached_property
    def is_simple_loop(self) -> bool:
        """Whether it is a loop whose only branch is its last instruction."""
        *body, last = [instruction.flow for instruction in self.code]
        return self.settings.loop and last is Flow.BRANCH and body.count(Flow.NEXT) == len(body)

    @cached_property
    def motion(self) -> Motion:
        """How its addresses move."""
        return follow(self.code)

    @cached_property
    def spills(self) -> frozenset[int]:
        """The instructions that keep a value in the stack frame."""
        slots = self.motion.stack_slots(self.model.cpu.architecture) if self.settings.loop else ()
        return frozenset(
            touch.place
            for touch in slots
            if not self.code[touch.place].updates  # push, pop, call and return move the stack
        )

    @cached_property
    def _spread(self) -> Spread:
        """While a CPU waits for something else, it may send all its work to one idle port, which
        then looks full. So where it is lighter, this is the spread that the CPU finds when only the
        ports hold it back. LLVM's model keeps the figures that llvm-mca prints.
        """
        spreads = [self.simulation.spread]
        if self.model.kind != "llvm":
            spreads.append(self._loaded.spread(self.settings._replace(lifted=_ALL_BUT_PORTS)))
        return min(spreads, key=lambda spread: max(spread.total, default=0))

    @property
    def pressure(self) -> Sequence[tuple[float, ...]]:
        """For each instruction, its cycles an iteration on each of the model's ports."""
        return self._spread.by_instruction

    @property
    def port_load(self) -> tuple[float, ...]:
        """Cycles an iteration on each of the model's ports."""
        return self._spread.total

    def register_name(self, link: Dependency) -> str | None:
        """The register of a link, as its producer spells it."""
        if link.register is None:
            return None
        producer = self.code[link.producer]
        written = () if link.from_update else producer.operands[:1]
        return _spelling(producer.architecture, link.register, *written)

    def port_names(self, ports: Iterable[int]) -> str:
        """Some ports, for a sentence. Those of one unit go by its name."""
        names = _unit_names(self.model)
        return series(list(dict.fromkeys([names[port] for port in ports])), 6)

    def mention(self, indices: Sequence[int]) -> str:
        """Some instructions, for a sentence: `vmulps` and 2 x `vaddps` at dot.c:8 and 9."""
        chosen = [self.path[index].instruction for index in indices]
        spelled = {
            opcode: instruction_text(item).partition(" ")[0]
            for opcode, item in {item.opcode: item for item in chosen}.items()
        }
        mnemonics: dict[str, int] = {}
        for item in chosen:
            mnemonics[spelled[item.opcode]] = mnemonics.get(spelled[item.opcode], 0) + 1
        names = [f"{n} x `{name}`" if n > 1 else f"`{name}`" for name, n in mnemonics.items()]
        return f"{series(names)} at {self.location(indices)}"

    def location(self, indices: Sequence[int]) -> str:
        """The source lines of some instructions, or else the address of the first."""
        lines = dict.fromkeys([self.path[index].source for index in indices])
        first = self.path[indices[0]].instruction
        return naming.places(filter(None, map(source_of, lines))) or hex(first.address)


@lru_cache(maxsize=4096)
def _spelling(architecture: str, register: str, written: str | int = "") -> str:
    is_same = written != "" and register_number(str(written)) == register_number(register)
    name = str(written) if is_same else register
    return idioms_of(architecture).register_spellings.get(name, name.lower())


@cache
def _unit_names(model: CpuModel) -> list[str]:
    """For each port."""
    names = naming.short_port_names([port.name for port in model.ports])
    return [name.partition(".")[0] for name in names]
