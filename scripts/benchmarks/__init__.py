"""One benchmark a file: a docstring, and `run(bench: Bench)` that yields rows. See harness.py."""
