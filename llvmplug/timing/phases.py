"""The names of a compilation's phases, shared by those who time them and those who sum them."""

FRONTEND = "Frontend"
OPTIMISATION = "Optimisation"
CODEGEN = "Codegen"
LOWERING = "Lowering"
ASSEMBLY = "Assembly"
LINK = "Link"

ALL = (FRONTEND, OPTIMISATION, CODEGEN, LOWERING, ASSEMBLY, LINK)
