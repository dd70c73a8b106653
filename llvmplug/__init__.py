"""Mark a loop, build it, and learn how many cycles it takes on any CPU and why."""
