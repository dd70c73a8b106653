"""From marked IR or assembly to objects whose regions are recorded."""
