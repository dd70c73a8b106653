"""How the time and memory of `mca analyze` and `mca blocks` grow with ten times the input."""

import random
from collections.abc import Callable, Iterator

from benchmarks.harness import Bench, Row

_LINEAR = 12


def _body(size: int) -> str:
    choose = random.Random(size)
    forms = (
        "add %r{a}, %r{b}",
        "imul %r{a}, %r{b}",
        "mov {offset}(%rdi), %r{b}",
        "mov %r{a}, {offset}(%rsi)",
        "vaddps %ymm{a}, %ymm{b}, %ymm{a}",
    )
    return "".join(
        choose.choice(forms).format(
            a=choose.randrange(8, 15), b=choose.randrange(8, 15), offset=8 * choose.randrange(64)
        )
        + "\n"
        for _ in range(size)
    )


def _loop(size: int) -> str:
    return f"1: {_body(size)}add $512, %rdi\ndec %r15\njnz 1b\n"


def _regions(size: int) -> str:
    return f"# LLVM-MCA-BEGIN\n{_loop(7)}# LLVM-MCA-END\n" * size


def _blocks(size: int) -> str:
    return "".join(f"05{number:08x}480fafc0\n" for number in range(size))  # add $n, %eax; imul


_CASES: tuple[tuple[str, str, int, Callable[[int], str]], ...] = (
    ("analyze", "instructions in a loop", 5_000, _loop),
    ("analyze", "regions", 300, _regions),
    ("blocks", "blocks", 20_000, _blocks),
)


def run(bench: Bench) -> Iterator[Row]:
    """Each case at a size beside a tenth of it, on one core."""
    for command, noun, usual, make in _CASES:
        sizes = (usual, usual // 10) if bench.quick else (10 * usual, usual)
        commands = []
        for size in sizes:
            file = bench.folder / f"{size}.txt"
            file.write_text(make(size))
            commands.append([bench.program("mca"), command, str(file), "--cpu=skylake", "--jobs=1"])
        large, small = bench.compare(*commands, repeat=1)
        time, memory = large.cpu / small.cpu, large.peak_memory / small.peak_memory
        yield Row(
            f"`mca {command}`: {sizes[0]:,} {noun}, beside {sizes[1]:,}",
            large,
            small,
            f"{time:.1f} times the time, {memory:.1f} times the memory",
            f"at most {_LINEAR}",
            max(time, memory) <= _LINEAR,
        )
