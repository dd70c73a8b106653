"""Write the tables in llvmplug/machine/data from LLVM 22 and the tuning files."""

import argparse

from tables import cpu_list, decoder_aarch64, decoder_x86, models, tuned
from tables.common import TRIPLES
from tables.tuning_files import tuned_cpus

DECODERS = {"x86_64": decoder_x86, "aarch64": decoder_aarch64}
PARTS = ("decoders", "models", "tuned")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*PARTS, *tuned_cpus()], help="write just these tables")
    only = parser.parse_args().only
    for architecture in TRIPLES:
        if only in (None, "decoders"):
            DECODERS[architecture].generate()
        if only in (None, "models"):
            models.generate(architecture)
    for name in tuned_cpus():
        if only in (None, "tuned", name):
            tuned.generate(name)
    if only != "decoders":
        cpu_list.generate()
