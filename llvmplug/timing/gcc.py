"""Feeds the table that `gcc -ftime-report` prints to any back end.

The table is flat, and counts optimisation and code generation as one phase. Rows are put under
a phase by name, and code generation is the sum of the passes that work on RTL.
"""

import re

from . import phases
from .manager import Interval, Timer

_REPORT = re.compile(
    r"\n?^Time variable .*\n((?: .*:.*\n)*?) TOTAL +:.*\n?"
    r"(?:Extra diagnostic checks enabled.*\n.*--enable-checking.*\n)?",
    re.MULTILINE,
)
_SECONDS = re.compile(r"(\d+\.\d+) +\(")
_FRONTEND_PHASES = ("phase setup", "phase parsing", "phase lang. deferred", "phase late parsing")
_OVERLAPPING = re.compile(r"\||phase |callgraph (functions expansion|ipa passes)")
_FRONTEND = re.compile(
    r"preprocessing|lexical|parser|template|constant expression|constraint|name lookup|overload"
    r"|PCH|module"
)
_CODEGEN = re.compile(
    r"df |register|rebuild jump|out of ssa|expand|post expand|varconst|lower subreg|jump$|web"
    r"|forward prop|CSE|dead code elim|dead store elim|loop (analysis|init|invariant|fini|doloop)"
    r"|loop (unrolling|versioning)|CPROP|PRE|code hoisting|LSM|auto inc|branch prediction"
    r"|combiner|if-conversion|mode switching|sms modulo|live range|scheduling|integrated RA|LRA"
    r"|reload|load CSE|ree|thread pro|combine stack|peephole|rename reg|hard reg|machine dep"
    r"|delay branch|reorder blocks|shorten branches|reg stack|final|variable (output|tracking)"
    r"|symout|var-tracking|initialize rtl|rest of compilation|cfg cleanup|trivially dead"
)


def record_gcc_report(timer: Timer, diagnostics: str, thread: int | None = None) -> str:
    """Record each report in gcc's standard error beneath `timer`, and return the other text."""
    for report in _REPORT.finditer(diagnostics):
        for phase, (wall, rows) in _phases(report[1]).items():
            child = timer.nest(phase)
            child.record(Interval(wall, thread=thread))
            for name, seconds in rows:
                child.nest(name).record(Interval(seconds, thread=thread))
    return _REPORT.sub("", diagnostics)


def _phases(table: str) -> dict[str, tuple[float, list[tuple[str, float]]]]:
    frontend, optimisation, codegen = [], [], []
    front_wall = back_wall = 0.0
    for line in table.splitlines():
        label, _, columns = line.rpartition(":")
        name, times = label.strip(), _SECONDS.findall(columns)
        wall = float(times[-1]) if times else 0.0
        if name.startswith(_FRONTEND_PHASES):
            front_wall += wall
        elif name.startswith("phase "):
            back_wall += wall
        elif not wall or _OVERLAPPING.match(name):
            continue
        elif _FRONTEND.match(name):
            frontend.append((name, wall))
        elif _CODEGEN.match(name):
            codegen.append((name, wall))
        else:
            optimisation.append((name, wall))
    codegen_wall = min(back_wall, sum(wall for _, wall in codegen))
    return {
        phases.FRONTEND: (front_wall, frontend),
        phases.OPTIMISATION: (back_wall - codegen_wall, optimisation),
        phases.CODEGEN: (codegen_wall, codegen),
    }
