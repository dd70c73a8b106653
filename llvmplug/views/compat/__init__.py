"""llvm-mca's report, column for column. The figures come from `analysis.compat`."""
