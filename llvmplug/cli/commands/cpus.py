"""List the CPUs, whose data each really uses, and whether it was checked against hardware."""

import argparse
import sys

from llvmplug.analysis.results import SCHEMA
from llvmplug.cli import console, options
from llvmplug.errors import McaError
from llvmplug.machine.architecture import find_architecture
from llvmplug.machine.cpus import all_cpus, find_cpu
from llvmplug.machine.host import identify_host
from llvmplug.timing import TimingManager
from llvmplug.views.cpu_list import cpu_entry, render_cpus
from llvmplug.views.json_report import render_json
from llvmplug.views.layout import Style


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "filter", nargs="?", metavar="TEXT", help="an architecture, a CPU, or part of a name"
    )
    options.add_json(parser)


def run(args: argparse.Namespace, timing: TimingManager) -> int:
    cpus = list(all_cpus())
    if args.filter:
        try:
            architecture = find_architecture(args.filter).name
            cpus = [cpu for cpu in cpus if cpu.architecture == architecture]
        except McaError:
            cpus = [cpu for cpu in cpus if args.filter.lower() in cpu.name]
    cpus = cpus or [find_cpu(args.filter)]
    host = identify_host()
    if args.json:
        entries = [cpu_entry(cpu, host) for cpu in cpus]
        console.write(render_json({"schema": SCHEMA, "cpus": entries}))
    else:
        console.write(render_cpus(cpus, host, Style.for_stream(sys.stdout)))
    return console.DONE
