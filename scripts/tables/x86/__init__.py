"""The parts of the x86-64 decoder's tables."""
