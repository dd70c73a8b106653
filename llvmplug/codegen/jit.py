"""The machine code that Numba's JIT runs, as ELF objects. Numba itself is never imported here."""

import sys
from dataclasses import dataclass
from typing import Any

from llvmplug.errors import McaError
from llvmplug.timing import NULL_TIMING, TimingManager, phases


@dataclass(frozen=True)
class JitObject:
    """One compiled signature. `functions` are the symbols of the user's code in `data`."""

    name: str
    signature: str
    data: bytes
    functions: tuple[str, ...]


def is_jitted(value: object) -> bool:
    """Whether `value` was made by `numba.jit` or `numba.njit`."""
    dispatcher = sys.modules.get("numba.core.dispatcher")
    return dispatcher is not None and isinstance(value, dispatcher.Dispatcher)


def jit_objects(dispatcher: Any, timing: TimingManager = NULL_TIMING) -> tuple[JitObject, ...]:
    name = dispatcher.py_func.__name__
    if not dispatcher.overloads:
        raise McaError(f"Numba has not compiled {name} yet. Call it once, or give it a signature.")
    with timing.scope(phases.CODEGEN):
        return tuple(
            _emit(name, _with_module(dispatcher, result))
            for result in list(dispatcher.overloads.values())
        )


def _with_module(dispatcher: Any, result: Any) -> Any:
    """Code from Numba's cache comes without its IR, so it is compiled again in the same way."""
    if not result.library._disable_inspection:
        return result
    fresh = type(dispatcher)(
        dispatcher.py_func, locals=dispatcher.locals, targetoptions=dispatcher.targetoptions
    )
    fresh.compile(result.signature)
    return fresh.overloads[tuple(result.signature.args)]


def _emit(name: str, result: Any) -> JitObject:
    """The JIT's own target machine turns the JIT's own module into the same bytes again."""
    from llvmlite import binding
    from numba.core.compiler_lock import global_compiler_lock

    if result.objectmode:
        raise McaError(f"{name} was compiled in object mode, so its loops only call Python")
    with global_compiler_lock:
        module = binding.parse_assembly(result.library.get_llvm_str())
        defined = [function.name for function in module.functions if not function.is_declaration]
        data = result.library.codegen._tm.emit_object(module)
    # Under `parallel=True` the loops move to kernels of their own.
    kernels = [symbol for symbol in defined if symbol.startswith("__gufunc__.")]
    signature = f"({', '.join(map(str, result.signature.args))})"
    return JitObject(name, signature, data, (result.fndesc.mangled_name, *kernels))
