"""The IR passes that make up for what llvmlite's target machines cannot do."""

import re
from dataclasses import dataclass

from llvmplug.codegen.ir.model import NAME, unescape
from llvmplug.codegen.pass_manager import Context, Pass
from llvmplug.codegen.structure import Node, Scope

_MODULE_ASSEMBLY = re.compile(r'module asm "(.*)"')
_STRUCTOR = re.compile(rf"\{{ i32 (\d+), ptr (@{NAME}), ptr (null|@{NAME}) \}}")
_COMDAT = re.compile(rf'"[^"]*"| (comdat)\b(?:\((\${NAME})\))?')
_ARRAYS = {"@llvm.global_ctors": ".init_array", "@llvm.global_dtors": ".fini_array"}
_DEFAULT_PRIORITY = "65535"


@dataclass(frozen=True)
class HoistModuleAssembly(Pass[Scope]):
    """Moves `module asm` to `lines`. llvmlite can parse the assembly of the host alone."""

    lines: list[str]

    def run(self, module: Scope, context: Context, /) -> None:
        for node in module:
            if match := _MODULE_ASSEMBLY.match(node.text):
                self.lines.append(unescape(match[1]).decode("utf-8", "surrogateescape") + "\n")
                context.rewriter.erase(node)


@dataclass(frozen=True)
class UseInitArrays(Pass[Scope]):
    """Lists constructors in `.init_array`. llvmlite would use `.ctors`, which lld never runs."""

    def run(self, module: Scope, context: Context, /) -> None:
        for symbol, section in _ARRAYS.items():
            listed = context.symbols.lookup(module, symbol)
            if listed is None:
                continue
            for priority, function, key in _STRUCTOR.findall(listed.text):
                suffix = "" if priority == _DEFAULT_PRIORITY else f".{priority}"
                group = _comdat(context.symbols.lookup(module, key))
                name = context.symbols.unique_name(module, "@mca.structor.")
                text = f'{name} = private global ptr {function}, section "{section}{suffix}"{group}'
                context.rewriter.insert_before(listed, Node(f"{text}, align 8\n", name))
            context.rewriter.erase(listed)


def _comdat(key: Node | None) -> str:
    """The text that has an entry discarded with the global that it initialises."""
    for found, name in _COMDAT.findall(key.text) if key else ():
        if found and key:
            return f", comdat({name or '$' + str(key.symbol)[1:]})"
    return ""
