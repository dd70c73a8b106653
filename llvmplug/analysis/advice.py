"""What would help."""

from llvmplug.analysis.elements import Work
from llvmplug.analysis.results import Advice
from llvmplug.analysis.trial import Trial


def advise(trial: Trial, work: Work, repeated: bool) -> tuple[Advice, ...]:
    return ()
