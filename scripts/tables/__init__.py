"""Generators of the tables in llvmplug/machine/data. They need LLVM 22 and its headers."""
