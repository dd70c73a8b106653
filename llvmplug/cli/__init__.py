"""Entry points: arguments in, exit status out. mca-cc imports this, so it imports nothing."""
