"""The names that `mca analyze --view` takes, apart from the views so that --help is quick."""

# Each is the name of the flag that turns it on in mca-compat, and the members of `View` it sets.
VIEWS = {
    "summary": "SUMMARY",
    "bottleneck-analysis": "BOTTLENECKS",
    "instruction-info": "INSTRUCTION_INFO",
    "dispatch-stats": "DISPATCH",
    "scheduler-stats": "SCHEDULER",
    "retire-stats": "RETIRE",
    "register-file-stats": "REGISTER_FILES",
    "resource-pressure": "RESOURCE_PRESSURE",
    "timeline": "TIMELINE",
    "instruction-tables": "TABLES INSTRUCTION_INFO",
    "encodings": "ENCODINGS INSTRUCTION_INFO",
    "barriers": "BARRIERS INSTRUCTION_INFO",
    "all-stats": "STATISTICS",
    "all": "ALL",
}
VIEW_NAMES = tuple(VIEWS)
