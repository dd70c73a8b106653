"""From regions to results. Internal: the public names are those of `llvmplug`."""
