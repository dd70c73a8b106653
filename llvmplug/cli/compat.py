"""mca-compat: llvm-mca's command line and report."""

import re
from collections.abc import Sequence

from llvmplug.analysis import limits
from llvmplug.analysis.compat.request import (
    TIMELINE_CYCLES,
    TIMELINE_ITERATIONS,
    Request,
    Unsupported,
    View,
)
from llvmplug.cli import console
from llvmplug.cli.compat_flags import Arguments, parse, usage
from llvmplug.errors import McaError
from llvmplug.files import write_atomically
from llvmplug.machine.architecture import ARCHITECTURES, find_architecture
from llvmplug.machine.limits import MAX_ITERATIONS
from llvmplug.machine.simulation import Settings
from llvmplug.version import __version__

MAX_SIZE = 10_000

_PROGRAM = "mca-compat"
_VIEW_FLAGS = {
    "summary-view": View.SUMMARY,
    "bottleneck-analysis": View.BOTTLENECKS,
    "instruction-info": View.INSTRUCTION_INFO,
    "dispatch-stats": View.DISPATCH,
    "scheduler-stats": View.SCHEDULER,
    "retire-stats": View.RETIRE,
    "register-file-stats": View.REGISTER_FILES,
    "resource-pressure": View.RESOURCE_PRESSURE,
    "timeline": View.TIMELINE,
    "show-encoding": View.ENCODINGS,
    "show-barriers": View.BARRIERS,
    "all-stats": View.STATISTICS,
    "all-views": View.ALL,
}
_TABLES = {"normal": View.TABLES, "full": View.TABLES | View.FULL_TABLES}


def _views(arguments: Arguments, in_order: bool) -> View:
    """A later flag overrides an earlier one."""
    views = View.DEFAULT
    for name, value in arguments.given:
        if name in _VIEW_FLAGS:
            changed = _VIEW_FLAGS[name]
            if in_order and name.startswith("all-"):
                changed &= ~View.OUT_OF_ORDER_ONLY
            views = views | changed if value else views & ~changed
    return views | _TABLES.get(arguments.text("instruction-tables"), View(0))


def _settings(arguments: Arguments) -> Settings:
    def size(name: str, default: int = 0) -> int:
        return limits.check_count(f"-{name}", arguments.number(name, default), MAX_SIZE, least=0)

    usual = Settings()
    iterations = arguments.number("iterations") or limits.DEFAULT_ITERATIONS
    return Settings(
        iterations=limits.check_count("-iterations", iterations, MAX_ITERATIONS),
        dispatch_width=size("dispatch"),
        load_queue=size("lqueue"),
        store_queue=size("squeue"),
        register_file_size=size("register-file-size"),
        no_alias=bool(arguments.number("noalias", usual.no_alias)),
        call_latency=size("call-latency", usual.call_latency),
        micro_op_queue=size("micro-op-queue-size"),
        decoder_throughput=size("decoder-throughput"),
        plain=bool(arguments.number("disable-cb")),
    )


def _features(arguments: Arguments) -> tuple[str, ...]:
    lists = [str(value) for name, value in arguments.given if name == "mattr"]
    features = [feature for feature in ",".join(lists).split(",") if feature]
    for feature in features:
        if not re.fullmatch(r"[-+]?\w[\w.-]*", feature) or feature == "help":
            raise McaError(f'-mattr takes LLVM\'s features, such as +sve2,-lse, not "{feature}"')
    return tuple(feature if feature[0] in "+-" else f"+{feature}" for feature in features)


def _report(arguments: Arguments, architecture: str | None) -> list[str]:
    from llvmplug.analysis.compat.inputs import Target, load
    from llvmplug.analysis.compat.reports import report_on
    from llvmplug.machine.cpus import find_cpu
    from llvmplug.machine.model import load_model

    settings = _settings(arguments)
    cpu = arguments.text("mcpu")
    variant = arguments.number("output-asm-variant", -1)
    if variant > 1:
        raise McaError(f"-output-asm-variant takes 0 or 1, not {variant}")
    skip = arguments.text("skip-unsupported-instructions")
    target = Target(
        architecture,
        find_cpu(cpu, architecture) if cpu not in ("", "native") else None,
        _features(arguments),
        intel_input={"intel": True, "att": False}.get(arguments.text("x86-asm-syntax")),
        output_variant=None if variant < 0 else variant,
        hex_immediates=bool(arguments.number("print-imm-hex")),
        skip_errors=skip in ("parse-failure", "any"),
        shows_encodings=bool(arguments.number("show-encoding")),
        obeys_comments=not arguments.number("disable-im"),
    )
    loaded = load(arguments.path, target)
    console.warn(loaded.warnings, _PROGRAM)
    model = load_model(loaded.cpu, "llvm")
    request = Request(
        _views(arguments, model.in_order),
        settings,
        arguments.number("timeline-max-iterations") or TIMELINE_ITERATIONS,
        arguments.number("timeline-max-cycles", TIMELINE_CYCLES),
        Unsupported.INSTRUCTION if skip in ("lack-sched", "any") else Unsupported.EVERYTHING,
    )
    report = report_on(model, loaded.listings, request)
    console.warn(report.warnings, _PROGRAM)
    if arguments.number("json"):
        from llvmplug.views.compat.json_form import render_json

        triple = arguments.text("mtriple") or ARCHITECTURES[loaded.cpu.architecture].triple
        return [render_json(report, triple)]
    from llvmplug.views.compat.text import render_text

    return render_text(report, bool(loaded.dialect.variant))


def _run(words: Sequence[str]) -> int:
    arguments = parse(words)
    machine = arguments.text("march") or arguments.text("mtriple")
    if arguments.number("help"):
        console.write(usage())
        return console.DONE
    if arguments.number("version"):
        console.write(f"mca-compat {__version__}, with the models of LLVM version 22\n")
        return console.DONE
    architecture = find_architecture(machine).name if machine else None
    if arguments.text("mcpu") == "help":
        from llvmplug.machine.cpus import all_cpus

        cpus = (cpu for cpu in all_cpus() if architecture in (None, cpu.architecture))
        console.write("".join(f"{cpu.name}\n" for cpu in cpus))
        return console.DONE
    output = arguments.text("o")
    if output in ("", "-"):
        for piece in _report(arguments, architecture):
            console.write(piece)
    else:
        from llvmplug.cli.options import refuse_overwrite

        refuse_overwrite(output, arguments.path)
        write_atomically(output, "".join(_report(arguments, architecture)).encode())
    return console.DONE


def main(argv: Sequence[str] | None = None) -> int:
    """The entry point."""
    if argv is not None:
        return console.run_guarded(_PROGRAM, lambda: _run(argv))
    return console.run_process(main)
