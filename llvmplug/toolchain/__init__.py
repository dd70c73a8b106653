"""Finding and running the real compilers, assemblers and libclang."""
