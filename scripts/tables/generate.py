"""Write the tables in llvmplug/machine/data from LLVM 22 and the tuning files."""

import argparse
from importlib import import_module

from tables import cpu_list, models
from tables.common import TRIPLES

DECODERS = {"x86_64": "tables.decoder_x86", "aarch64": "tables.decoder_aarch64"}
PARTS = ("decoders", "models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="write just these tables")
    only = parser.parse_args().only
    for architecture in TRIPLES:
        if only in (None, "decoders"):
            import_module(DECODERS[architecture]).generate()
        if only in (None, "models"):
            models.generate(architecture)
    if only != "decoders":
        cpu_list.generate()
