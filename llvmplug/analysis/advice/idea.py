"""What a rule proposes."""

from collections.abc import Sequence
from typing import NamedTuple

LEAST_SPEEDUP = 1.05

# For a limit that was lifted altogether, which no real change quite does.
AT_BEST = "at best "
# For a gain that was estimated, and not simulated.
ABOUT = "about "


class Idea(NamedTuple):
    """A change and the cycles predicted after it, whether or not they are fewer."""

    kind: str
    action: str
    cycles: float
    hint: str
    instructions: Sequence[int] = ()
    caveat: str = ""
