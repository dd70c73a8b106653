"""The parts of the AArch64 decoder's tables."""
