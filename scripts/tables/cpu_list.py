"""Writes the list of CPUs that llvmplug/machine/cpus.py reads."""

from tables.common import TRIPLES, write_table
from tables.cpu_names import ALIASES, OWNERS
from tables.llvm_facts import llvm_facts


def generate() -> None:
    """A line of cpus.bin is: name, architecture, model, lender, tuning, its lender, checked."""
    lines, features = [], []
    for architecture in TRIPLES:
        same_core = {name for names in OWNERS[architecture] for name in names.split()}
        cpus = {cpu["name"]: cpu for cpu in llvm_facts(architecture).cpus}
        cpus |= {alias: cpus[name] for alias, name in ALIASES[architecture].items()}
        for name, cpu in sorted(cpus.items()):
            lender = "" if cpu["name"] in same_core else cpu["model"]
            lines.append(",".join([name, architecture, cpu["model"], lender, "", "", ""]))
            features.append(" ".join(cpu["features"]))
    arrays = {"cpus": "\n".join(lines).encode(), "features": "\n".join(features).encode()}
    write_table(arrays, "cpus.bin")
