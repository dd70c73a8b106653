"""How the time in our passes grows with the module, and what the symbol tables cost and save."""

from collections.abc import Iterator
from functools import partial
from unittest import mock

from benchmarks._in_process import mean_time
from benchmarks.harness import Bench, BenchmarkError, Row, within
from llvmplug.codegen.ir.pipelines import fence_markers, number_markers
from llvmplug.codegen.lowering import lower_assembly
from llvmplug.codegen.pass_manager import Context
from llvmplug.codegen.structure import Node, Scope
from llvmplug.codegen.symbols import SymbolTable, SymbolTableCollection

# One marked loop as LLVM prints it, before and after code generation. LLVM itself is not run.
_NAME = '@name{n} = private constant [2 x i8] c"r\\00"\n'
_LOOP_IR = """loop{n}:
  call void @llvm.mca.region.start(ptr @name{n})
  %more{n} = load volatile i1, ptr %p, align 1
  call void @llvm.mca.region.end()
  br i1 %more{n}, label %loop{n}, label %loop{next}
"""
_FUNCTION_IR = (
    "define void @f{n}(ptr %p) {{\n  br label %loop{n}\n{body}loop{next}:\n  ret void\n}}\n"
)
_LOOP = """.LBB{n}:
.Lpcsection{start}:
\tmovzbl\t(%rdi), %eax
.Lpcsection{end}:
\ttestb\t$1, %al
\tjne\t.LBB{n}
"""
_LISTED = ".Lpcsection_base{0}:\n\t.long\t.Lpcsection{0}-.Lpcsection_base{0}\n\t.long\t{0}\n"
_FUNCTION = """\t.type\tf{n},@function
f{n}:
{body}\tretq
\t.size\tf{n}, .-f{n}
\t.section\tmca.markers,"awo",@progbits,.text
{listed}\t.text
"""


def _module(regions: int, each: int) -> tuple[str, str]:
    """The IR and the assembly of functions that hold `each` regions apiece."""
    ir, assembly = [_NAME.format(n=n) for n in range(regions)], []
    for first in range(0, regions, each):
        numbers = range(first, first + each)
        body = "".join(_LOOP_IR.format(n=n, next=n + 1) for n in numbers)
        ir.append(_FUNCTION_IR.format(n=first, body=body, next=first + each))
        body = "".join(_LOOP.format(n=n, start=2 * n, end=2 * n + 1) for n in numbers)
        listed = "".join(map(_LISTED.format, range(2 * first, 2 * (first + each))))
        assembly.append(_FUNCTION.format(n=first, body=body, listed=listed))
    return "".join(ir), "".join(assembly)


def _lower(regions: int, ir: str, assembly: str) -> None:
    fences = fence_markers(*number_markers(ir)).fences
    found = lower_assembly(assembly, "x86_64", fences=fences).regions
    if found != regions:
        raise BenchmarkError(f"lowering found {found} regions of {regions}")


def _scan(_: object, scope: Scope, name: str) -> Node | None:
    return next((node for node in scope if node.symbol == name), None)


def _rebuild(_: object, scope: Scope, name: str) -> Node | None:
    return SymbolTable(scope).nodes.get(name)


def _edit(labels: int, with_table: bool) -> None:
    """Insert, replace and erase each label."""
    scope, context = Scope(), Context(verify=False)
    if with_table:
        context.symbols.lookup(scope, "")
    for number in range(labels):
        context.rewriter.append(scope, Node("", f".L{number}"))
    for node in scope:
        context.rewriter.replace(node, Node("", node.symbol))
    for node in scope:
        context.rewriter.erase(node)


def run(bench: Bench) -> Iterator[Row]:
    sizes = (100, 1_000) if bench.quick else (1_000, 10_000, 100_000)
    for shape, together in (("a function each", False), ("all in one function", True)):
        smaller = None
        for size in sizes:
            work = partial(_lower, size, *_module(size, size if together else 1))
            usage = mean_time(work, max(1, 10 * sizes[0] // size))
            if smaller:
                case = f"Lowering {size:,} regions, {shape}, beside a tenth as many"
                yield within(case, usage, smaller, at_most=12)
            smaller = usage

    size = sizes[0] * 2
    work = partial(_lower, size, *_module(size, size))
    kept = mean_time(work, 3)
    for way, lookup in (("scanning for each name", _scan), ("rebuilding the table", _rebuild)):
        with mock.patch.object(SymbolTableCollection, "lookup", lookup):
            other = mean_time(work, 1)
        case = f"Lowering {size:,} regions in one function, beside {way}"
        yield Row(case, kept, other, f"{other.cpu / kept.cpu:.0f} times as fast")

    labels = sizes[-1]
    upkeep, bare = (mean_time(partial(_edit, labels, table), 3) for table in (True, False))
    cost = (upkeep.cpu - bare.cpu) / (3 * labels) * 1e6
    case = f"Upkeep of a symbol table over {3 * labels:,} edits, beside the edits alone"
    yield Row(case, upkeep, bare, f"{cost:.2f} µs an edit")
