"""The simulator's limits. Below them, time and memory grow linearly."""

from llvmplug.errors import LimitError

MAX_INSTRUCTIONS = 1_000_000
MAX_ITERATIONS = 1_000_000_000
MAX_TIMELINE_ROWS = 2_000_000
MAX_COUNTED = 20_000_000  # cycles, and instructions, of a run that cannot skip ahead
MAX_LATENCY = 1_000_000
MAX_DISPATCH_WIDTH = 10_000


def check_limit(what: str, value: int, limit: int, least: int = 0) -> None:
    """Refuse a value outside `least` to `limit`."""
    if not least <= value <= limit:
        raise LimitError(f"{what} must be from {least:,} to {limit:,}, not {value:,}")
