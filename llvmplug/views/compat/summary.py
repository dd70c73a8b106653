"""The summary view."""

from llvmplug.analysis.compat.figures import Summary
from llvmplug.views.compat.columns import rounded


def summary_view(summary: Summary) -> list[str]:
    """The lines of the view."""
    return [
        f"Iterations:        {summary.iterations}",
        f"Instructions:      {summary.instructions}",
        f"Total Cycles:      {summary.cycles}",
        f"Total uOps:        {summary.micro_ops}",
        "",
        f"Dispatch Width:    {summary.dispatch_width}",
        f"uOps Per Cycle:    {rounded(summary.micro_ops / summary.cycles, 2)}",
        f"IPC:               {rounded(summary.instructions / summary.cycles, 2)}",
        f"Block RThroughput: {rounded(summary.block_throughput, 1)}",
    ]
