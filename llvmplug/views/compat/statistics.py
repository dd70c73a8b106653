"""The dispatch, scheduler, retire and register-file statistics."""

import math

from llvmplug.analysis.compat.statistics import Statistics
from llvmplug.machine.shared.statistics import Stall
from llvmplug.views.compat.columns import rounded, row

# llvm-mca's key and caption for each stall. No model that we have makes the last kind.
STALLS = (
    ("RAT", "Register unavailable", Stall.REGISTER_FILE),
    ("RCU", "Retire tokens unavailable", Stall.REORDER_BUFFER),
    ("SCHEDQ", "Scheduler full", Stall.SCHEDULER),
    ("LQ", "Load queue full", Stall.LOAD_QUEUE),
    ("SQ", "Store queue full", Stall.STORE_QUEUE),
    ("GROUP", "Static restrictions on the dispatch group", Stall.GROUP),
    ("USH", "Uncategorised Structural Hazard", None),
)


def _percent(part: int, whole: int) -> str:
    return rounded(part / whole * 100, 1) + "%" if whole else "inf%" if part else "nan%"


def dispatch_view(statistics: Statistics) -> list[str]:
    """The lines of the view."""
    lines = ["", "", "Dynamic Dispatch Stall Cycles:"]
    for key, caption, stall in STALLS:
        count = 0 if stall is None else statistics.stalls[stall]
        share = f"  ({_percent(count, statistics.cycles)})" if count else ""
        lines.append(row((0, key), (8, f"- {caption}:"), (53, f"{count}{share}")))
    lines += ["", "", "Dispatch Logic - number of cycles where we saw N micro opcodes dispatched:"]
    lines.append("[# dispatched], [# cycles]")
    for count, cycles in statistics.dispatched.items():
        lines.append(f" {count},{' ' * 14}{cycles}  ({_percent(cycles, statistics.cycles)})")
    return lines


def scheduler_view(statistics: Statistics) -> list[str]:
    """The lines of the view."""
    lines = ["", "", "Schedulers - number of cycles where we saw N micro opcodes issued:"]
    lines.append("[# issued], [# cycles]")
    for count, cycles in statistics.issued.items():
        lines.append(f" {count},{' ' * 10}{cycles}  ({cycles / statistics.cycles * 100:.1f}%)")
    lines += ["", "Scheduler's queue usage:"]
    if not statistics.any_scheduler_used:
        return [*lines, "No scheduler resources used."]
    lines += [
        "[1] Resource name.",
        "[2] Average number of used buffer entries.",
        "[3] Maximum number of used buffer entries.",
        "[4] Total number of buffer entries.",
        "",
        " [1]            [2]        [3]        [4]",
    ]
    for queue in statistics.schedulers:
        average = math.floor(queue.average * 10 + 0.5) // 10
        lines.append(row((0, queue.name), (17, average), (28, queue.most), (39, queue.size)))
    return lines


def retire_view(statistics: Statistics) -> list[str]:
    """The lines of the view."""
    lines = ["", "", "Retire Control Unit - number of cycles where we saw N instructions retired:"]
    lines.append("[# retired], [# cycles]")
    for count, cycles in statistics.retired.items():
        lines.append(f" {f'{count},':13}{cycles}  ({cycles / statistics.cycles * 100:.1f}%)")
    buffer = statistics.reorder_buffer
    most, average = buffer.most, int(buffer.average)
    return [
        *lines,
        "",
        f"Total ROB Entries:                {buffer.size}",
        f"Max Used ROB Entries:             {most}  ( {_percent(most, buffer.size)} )",
        f"Average Used ROB Entries per cy:  {average}  ( {_percent(average, buffer.size)} )",
    ]


def register_file_view(statistics: Statistics) -> list[str]:
    """The lines of the view."""
    every, *files = statistics.register_files
    lines = ["", "", "Register File statistics:"]
    lines.append(f"Total number of mappings created:    {every.mappings}")
    lines.append(f"Max number of mappings used:         {every.most_mappings}")
    for number, file in enumerate(files, 1):
        facts: dict[str, object] = {
            "Number of physical registers": file.size or "unbounded",
            "Total number of mappings created": file.mappings,
            "Max number of mappings used": file.most_mappings,
        }
        if file.moves:
            facts["Number of optimizable moves"] = file.moves
            for caption, count in (
                ("Number of moves eliminated", file.eliminated_moves),
                ("Number of zero moves", file.zero_moves),
            ):
                facts[caption] = f"{count}  ({_percent(count, file.moves)})"
            facts["Max moves eliminated per cycle"] = file.most_eliminated_in_a_cycle
        lines += ["", f"*  Register File #{number} -- {file.name}:"]
        lines += [row((3, f"{caption}:"), (37, value)) for caption, value in facts.items()]
    return lines
