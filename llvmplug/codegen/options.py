"""What may be asked of llvmlite's optimiser and code generator."""

from dataclasses import dataclass

from llvmplug.errors import McaError

CODE_MODELS = ("small", "kernel", "medium", "large")


@dataclass(frozen=True, kw_only=True)
class CodegenOptions:
    """With no `triple`, the module's own is used, else `default_triple`, else the host's.

    A function's own `target-cpu` and `target-features` attributes win over `cpu` and `features`.
    `drop_debug_info` leaves DWARF out of the object, once it has given the regions their lines.
    """

    triple: str | None = None
    default_triple: str | None = None
    cpu: str | None = None
    features: str = ""
    opt: int = 3
    pic: bool = True
    code_model: str = "small"
    vectorize_loops: bool = True
    vectorize_slp: bool = True
    unroll_loops: bool = True
    drop_debug_info: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.opt, int) or not 0 <= self.opt <= 3:
            raise McaError(f"opt must be 0, 1, 2 or 3, not {self.opt!r}")
        if self.code_model not in CODE_MODELS:
            raise McaError(
                f"llvmlite has no code model {self.code_model!r}; it has {', '.join(CODE_MODELS)}"
            )
