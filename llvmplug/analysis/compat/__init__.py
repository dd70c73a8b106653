"""The figures of llvm-mca's views, worked out from our simulator's results and counts."""
