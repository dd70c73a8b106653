"""A light model of LLVM IR text, and the passes over it."""
