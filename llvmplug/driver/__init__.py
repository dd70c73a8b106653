"""mca-cc: compiler arguments, the phases of a build, and source checks."""
