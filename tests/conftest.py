import os

# An internal error should fail a test with its traceback, not pass for a clean status 2.
os.environ["MCA_TRACEBACK"] = "1"
